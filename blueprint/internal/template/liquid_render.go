package template

// loopPosition is the state behind forloop.index and the other counters.
type loopPosition struct{ index, length int64 }

var counters = map[string]func(loopPosition) any{
	"index":   func(p loopPosition) any { return p.index + 1 },
	"index0":  func(p loopPosition) any { return p.index },
	"rindex":  func(p loopPosition) any { return p.length - p.index },
	"rindex0": func(p loopPosition) any { return p.length - p.index - 1 },
	"first":   func(p loopPosition) any { return p.index == 0 },
	"last":    func(p loopPosition) any { return p.index == p.length-1 },
	"length":  func(p loopPosition) any { return p.length },
}

// liquidRun is a run of a Liquid template, whose variables last to its end.
type liquidRun struct {
	*run
	scope  *view
	values []tracked // by slot
}

// unset is in the slot of a variable that no tag has assigned yet.
type unset struct{}

func (r *run) liquid(scope *view) *liquidRun {
	values := make([]tracked, r.slots)
	for i := range values {
		values[i].value = unset{}
	}
	return &liquidRun{r, scope, values}
}

func (r *liquidRun) block(body []statement) flow {
	for _, s := range body {
		r.countOperation()
		ended := flowOn
		if _, isText := s.node.(verbatim); !isText {
			r.at, r.tainted = s.offset, false
		}
		switch n := s.node.(type) {
		case verbatim:
			r.write(string(n))
		case echo:
			calls := n.value.calls
			r.print(r.value(n.value), len(calls) > 0 && calls[len(calls)-1].name == "raw")
		case *assignment:
			ended = r.assign(n)
		case *choice:
			ended = r.choose(n)
		case *forLoop:
			ended = r.forLoop(n)
		case flow:
			ended = n
		}
		if ended != flowOn {
			return ended
		}
	}
	return flowOn
}

func (r *liquidRun) assign(n *assignment) flow {
	if n.value != nil {
		value := r.value(n.value)
		r.values[n.slot] = tracked{value, r.tainted || r.inSecretBranch}
		return flowOn
	}
	outer, captured := r.out, &output{}
	r.out = captured
	ended := r.block(n.body)
	r.out = outer
	r.values[n.slot] = tracked{captured.String(), captured.tainted || r.inSecretBranch}
	return ended
}

// branchOn notes that the values just read choose what is written next.
func (r *liquidRun) branchOn() {
	r.enterBranch()
	r.out.tainted = r.out.tainted || r.tainted
}

// choose runs the first branch of an if that holds, and every matching one of a case.
func (r *liquidRun) choose(n *choice) flow {
	defer r.leaveBranch(r.inSecretBranch)
	subject, matched := r.track(r.value(n.subject)), false
	for _, b := range n.branches {
		r.at = b.offset
		holds := r.passes(b, n.subject != nil, r.read(subject))
		r.branchOn()
		if !holds {
			continue
		}
		if ended := r.block(b.body); ended != flowOn || n.subject == nil {
			return ended
		}
		matched = true
	}
	if matched {
		return flowOn
	}
	return r.block(n.otherwise)
}

func (r *liquidRun) passes(b branch, isCase bool, subject any) bool {
	for _, test := range b.tests {
		if isCase && r.matches(subject, test) || !isCase && isLiquidTruthy(r.value(test)) != b.negated {
			return true
		}
	}
	return false
}

func (r *liquidRun) forLoop(n *forLoop) flow {
	defer r.leaveBranch(r.inSecretBranch)
	count, item := r.sequence(n.over)
	skipped := min(max(r.integer(n.offset, 0, "offset"), 0), count)
	count = min(max(r.integer(n.limit, count, "limit"), 0), count-skipped)
	r.branchOn()
	if count == 0 {
		return r.block(n.otherwise)
	}
	at, tainted, place := r.at, r.tainted, &loopPosition{length: count}
	r.values[n.slot+1] = tracked{place, tainted}
	for ; place.index < count; place.index++ {
		r.at = at
		r.step()
		i := place.index
		if n.reversed {
			i = count - 1 - i
		}
		r.values[n.slot] = tracked{item(skipped + i), tainted}
		if r.block(n.body) == flowBreak {
			break
		}
	}
	return flowOn
}

// sequence returns the items that a for loop iterates over, without making a list of a range.
func (r *liquidRun) sequence(over expression) (count int64, item func(int64) any) {
	if s, ok := over.(*rangeExpression); ok {
		from, to := r.integer(s.from, 0, "a range"), r.integer(s.to, 0, "a range")
		if count = to - from + 1; to < from {
			count = 0
		} else if count <= 0 {
			r.checkCount(maxSteps + 1) // it overflowed
		}
		return count, func(i int64) any { return from + i }
	}
	value := r.materialize(r.value(over))
	if object, ok := value.(map[string]any); ok {
		count, entry := r.items(object)
		return count, func(i int64) any {
			key, member := entry(i)
			return []any{key, member}
		}
	}
	list := r.listOf(value)
	return int64(len(list)), func(i int64) any { return list[i] }
}

func (r *liquidRun) integer(e expression, missing int64, what string) int64 {
	if e == nil {
		return missing
	}
	value := r.value(e)
	n, ok := asInteger(value)
	if !ok {
		r.fail("%s needs a whole number, not %s", what, describe(value))
	}
	return n
}

package template

import (
	"maps"
	"reflect"
	"slices"
	"text/template/parse"
)

// begin binds $, and returns the first dot.
func (r *run) begin(root *view) tracked {
	r.variables = []variable[tracked]{{"$", tracked{value: root}}}
	return tracked{value: root}
}

func (r *run) list(dot tracked, list *parse.ListNode) flow {
	if list == nil {
		return flowOn
	}
	for _, node := range list.Nodes {
		r.countOperation()
		if n, ok := node.(*parse.TextNode); ok {
			r.write(r.text(n))
			continue
		}
		r.at, r.tainted = r.offset(node), false
		if ended := r.action(dot, node); ended != flowOn {
			return ended
		}
	}
	return flowOn
}

func (r *run) action(dot tracked, node parse.Node) flow {
	switch n := node.(type) {
	case *parse.ActionNode:
		if value := r.declare(dot, n.Pipe); len(n.Pipe.Decl) == 0 {
			r.print(value, endsInRaw(n.Pipe))
		}
	case *parse.IfNode:
		return r.branch(dot, &n.BranchNode)
	case *parse.WithNode:
		return r.branch(dot, &n.BranchNode)
	case *parse.RangeNode:
		return r.loop(dot, n)
	case *parse.BreakNode:
		return flowBreak
	case *parse.ContinueNode:
		return flowContinue
	}
	return flowOn
}

func endsInRaw(pipe *parse.PipeNode) bool {
	name, ok := pipe.Cmds[len(pipe.Cmds)-1].Args[0].(*parse.IdentifierNode)
	return ok && name.Ident == "raw"
}

func (r *run) dropVariables(keep int) { r.variables = r.variables[:keep] }

func (r *run) branch(dot tracked, n *parse.BranchNode) flow {
	defer r.dropVariables(len(r.variables))
	value := r.declare(dot, n.Pipe)
	defer r.leaveBranch(r.enterBranch())
	if !isTruthy(value) {
		return r.list(dot, n.ElseList)
	}
	if n.NodeType == parse.NodeWith {
		dot = r.track(value)
	}
	return r.list(dot, n.List)
}

func (r *run) loop(dot tracked, n *parse.RangeNode) flow {
	outer := len(r.variables)
	defer r.dropVariables(outer)
	over := r.materialize(r.pipeline(dot, n.Pipe))
	count, item := r.items(over)
	defer r.leaveBranch(r.enterBranch())
	at, tainted := r.at, r.tainted
	for i := range count {
		r.at, r.tainted = at, tainted
		r.step()
		key, value := item(i)
		r.read(tracked{value: over}) // the loop's body may have changed it
		inner := r.track(value)
		if len(n.Pipe.Decl) == 2 {
			r.bind(n.Pipe, key, value)
		} else {
			r.bind(n.Pipe, value)
		}
		if r.list(inner, n.List) == flowBreak {
			break
		}
		r.dropVariables(outer)
	}
	if count <= 0 {
		r.bind(n.Pipe, nil, nil)
		return r.list(dot, n.ElseList)
	}
	return flowOn
}

func (r *run) items(over any) (count int64, item func(int64) (key, value any)) {
	switch v := over.(type) {
	case nil:
	case int64:
		return v, func(i int64) (any, any) { return i, i }
	case []any:
		return int64(len(v)), func(i int64) (any, any) { return i, v[i] }
	case map[string]any:
		keys := slices.Sorted(maps.Keys(v))
		return int64(len(keys)), func(i int64) (any, any) { return keys[i], v[keys[i]] }
	default:
		r.fail("range needs a list, an object or a whole number, not %s; fromJson and splitList make lists of text", describe(over))
	}
	return 0, nil
}

func (r *run) declare(dot tracked, pipe *parse.PipeNode) any {
	value := r.pipeline(dot, pipe)
	r.bind(pipe, value, value)
	return value
}

func (r *run) bind(pipe *parse.PipeNode, values ...any) {
	for i, name := range pipe.Decl {
		if pipe.IsAssign {
			*r.variable(name.Ident[0]) = tracked{values[i], r.tainted || r.inSecretBranch}
		} else {
			r.variables = append(r.variables, variable[tracked]{name.Ident[0], r.track(values[i])})
		}
	}
}

func (r *run) variable(name string) *tracked {
	value := findVariable(r.variables, name)
	if value == nil {
		r.fail("undefined variable %q", name)
	}
	return value
}

func (r *run) pipeline(dot tracked, pipe *parse.PipeNode) any {
	var piped []any
	for _, command := range pipe.Cmds {
		piped = []any{r.command(dot, command.Args[0], command.Args[1:], piped)}
	}
	return piped[0]
}

func (r *run) command(dot tracked, head parse.Node, operands []parse.Node, piped []any) any {
	r.countOperation()
	identifier, isCall := head.(*parse.IdentifierNode)
	args := make([]any, 0, len(operands)+len(piped))
	for _, operand := range operands {
		arg := r.command(dot, operand, nil, nil)
		if isCall && (identifier.Ident == "and" && !isTruthy(arg) || identifier.Ident == "or" && isTruthy(arg)) {
			return arg
		}
		args = append(args, arg)
	}
	args = append(args, piped...)

	switch n := head.(type) {
	case *parse.IdentifierNode:
		return r.call(n.Ident, args)
	case *parse.FieldNode:
		return r.fields(r.read(dot), n.Ident, args)
	case *parse.VariableNode:
		return r.fields(r.read(*r.variable(n.Ident[0])), n.Ident[1:], args)
	case *parse.ChainNode:
		return r.fields(r.command(dot, n.Node, nil, nil), n.Field, args)
	}
	return r.fields(r.operand(dot, head), nil, args)
}

func (r *run) operand(dot tracked, node parse.Node) any {
	switch n := node.(type) {
	case *parse.DotNode:
		return r.read(dot)
	case *parse.PipeNode:
		return r.declare(dot, n)
	case *parse.StringNode:
		return n.Text
	case *parse.BoolNode:
		return n.True
	case *parse.NumberNode:
		if n.IsInt && n.Text == text(n.Int64) {
			return n.Int64
		}
		switch {
		case IsNumber(n.Text):
			return number(n.Text)
		case n.IsInt:
			return n.Int64
		case n.IsFloat:
			return n.Float64
		}
		r.fail("%s is not a usable number", n.Text)
	}
	return nil
}

// fields follows names from a value. Only a method, as in now.Format, takes the arguments.
func (r *run) fields(value any, names []string, args []any) any {
	for i, name := range names {
		name = decodeName(name)
		var method reflect.Value
		if _, inScope := value.(*view); !inScope && value != nil {
			method = reflect.ValueOf(value).MethodByName(name)
		}
		switch {
		case !method.IsValid():
			value = r.member(value, name, false)
		case i == len(names)-1:
			return r.invoke(name, method, args)
		default:
			value = r.invoke(name, method, nil)
		}
	}
	if len(args) > 0 {
		r.fail("a value takes no arguments; is a | or a function missing?")
	}
	return value
}

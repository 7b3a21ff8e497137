package template

import (
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// isLiquidTruthy is Liquid's own: zero and empty text are true.
func isLiquidTruthy(value any) bool { return value != nil && value != false }

func (r *liquidRun) value(e expression) any {
	r.countOperation()
	switch n := e.(type) {
	case constant:
		return n.value
	case emptiness:
		return ""
	case *lookup:
		return r.lookup(n, false)
	case *rangeExpression:
		count, item := r.sequence(n)
		r.checkCount(float64(count))
		r.allocate(int(count) * listItemSize)
		list := make([]any, count)
		for i := range count {
			list[i] = item(i)
		}
		return list
	case *filtered:
		return r.filtered(n)
	case *comparison:
		return r.compare(n)
	case *logic:
		for i, isOr := range n.isOr {
			if isLiquidTruthy(r.value(n.terms[i])) == isOr {
				return isOr
			}
		}
		return r.value(n.terms[len(n.isOr)])
	}
	return nil
}

// lookup follows a name's keys. If lenient, what is missing inside a value is null.
func (r *liquidRun) lookup(n *lookup, lenient bool) any {
	var value any = unset{}
	if n.slot != noSlot {
		value = r.read(r.values[n.slot])
	}
	if n.counter != nil {
		return n.counter(*value.(*loopPosition))
	}
	if _, isUnset := value.(unset); isUnset {
		if value = nil; n.root != "" {
			value = r.member(r.scope, n.root, false)
		}
	}
	for _, key := range n.keys {
		value = r.pick(value, key, lenient)
	}
	return value
}

func isProperty(name string) bool { return name == "size" || name == "first" || name == "last" }

func (r *liquidRun) pick(from any, e expression, lenient bool) any {
	key := r.value(e)
	name := r.textOf(key)
	switch v := from.(type) {
	case nil:
		if lenient {
			return nil
		}
	case map[string]any:
		if _, ok := v[name]; !ok && name == "size" {
			return int64(len(v))
		} else if !ok && lenient {
			return nil
		}
	case string:
		if isProperty(name) {
			return r.apply(name, []any{v})
		}
	case []any:
		if isProperty(name) {
			return r.apply(name, []any{v})
		}
		return r.item(v, key, lenient)
	}
	_, written := e.(constant)
	return r.member(from, name, !written)
}

func (r *liquidRun) filtered(n *filtered) any {
	// What leads to a default may be missing.
	defaulted := func(from int) bool {
		for _, call := range n.calls[from:] {
			if call.name != "key_access" {
				return call.name == "default"
			}
		}
		return false
	}
	var value any
	if name, ok := n.input.(*lookup); ok {
		value = r.lookup(name, defaulted(0))
	} else {
		value = r.value(n.input)
	}
	for i, call := range n.calls {
		if call.name == "key_access" {
			value = r.keyAccess(value, call.args[0], defaulted(i))
			continue
		}
		args := append(make([]any, 0, 4), value)
		for _, arg := range call.args {
			args = append(args, r.value(arg))
		}
		value = r.apply(call.name, args)
	}
	return value
}

func (r *liquidRun) keyAccess(from any, key expression, lenient bool) any {
	if text, ok := from.(string); ok {
		var err error
		if from, err = r.decode([]byte(text)); err != nil && (text != "" || !lenient) {
			r.fail("key_access needs an object, or text that holds one as JSON")
		}
	}
	return r.pick(from, key, lenient)
}

// apply runs a filter on args[0].
func (r *liquidRun) apply(name string, args []any) any {
	f, known := filters()[name]
	if !known {
		r.fail("the filter %q cannot be run", name)
	}
	args = append(args, f.defaults[len(f.defaults)-(f.parameters()-len(args)):]...)
	switch v := args[0].(type) {
	case *view:
		if name == "size" {
			return int64(len(v.table.Entries))
		}
	case string:
		if name == "first" || name == "last" {
			return endOf(name, r.listOrCharacters(v))
		}
	case []any:
		switch name {
		case "first", "last":
			return endOf(name, v)
		case "size":
			return int64(len(v))
		}
	}
	for i, arg := range args {
		if args[i] = r.materialize(arg); f.function.Type().In(i).Kind() == reflect.Slice {
			args[i] = r.listOf(args[i])
		}
	}
	r.measureArguments(f.function, args)
	r.guardFilter(name, args)
	return r.invoke(name, f.function, args)
}

// listOf decodes text that holds a JSON list, since inputs are text. Any other single value becomes a list of one.
func (r *liquidRun) listOf(value any) []any {
	if value == nil || value == "" {
		return nil
	}
	switch v := value.(type) {
	case []any:
		return v
	case string:
		if list, isList := r.jsonList(v); isList {
			return list
		}
	}
	return []any{value}
}

func (r *liquidRun) jsonList(text string) ([]any, bool) {
	if !strings.HasPrefix(strings.TrimSpace(text), "[") {
		return nil, false
	}
	decoded, _ := r.decode([]byte(text))
	list, ok := decoded.([]any)
	return list, ok
}

// listOrCharacters returns a JSON list, or else the two ends of the text.
func (r *liquidRun) listOrCharacters(text string) []any {
	if list, ok := r.jsonList(text); ok {
		return list
	}
	_, first := utf8.DecodeRuneInString(text)
	_, last := utf8.DecodeLastRuneInString(text)
	return []any{text[:first], text[len(text)-last:]}
}

func (r *liquidRun) compare(n *comparison) bool {
	switch n.operator {
	case "==", "!=", "<>":
		left, right := n.left, n.right
		if _, ok := left.(emptiness); ok {
			left, right = right, left
		}
		return r.matches(r.value(left), right) == (n.operator == "==")
	case "contains":
		return r.contains(r.value(n.left), r.value(n.right))
	}
	left, right := r.value(n.left), r.value(n.right)
	r.checkBudget()
	order, err := order(left, right)
	if err != nil {
		r.fail("%v", err)
	}
	return order < 0 && n.operator[0] == '<' || order > 0 && n.operator[0] == '>' || order == 0 && len(n.operator) == 2
}

func (r *liquidRun) matches(value any, other expression) bool {
	e, ok := other.(emptiness)
	if !ok {
		return r.equal(r.materialize(value), r.materialize(r.value(other)))
	}
	if text, isText := value.(string); isText && e.blank {
		r.checkBudget()
		return strings.TrimSpace(text) == ""
	}
	if !isLiquidTruthy(value) {
		return e.blank
	}
	return !isNumeric(value) && !isTruthy(value)
}

func (r *liquidRun) equal(a, b any) bool {
	r.measure(a)
	r.measure(b)
	return equal(a, b)
}

func (r *liquidRun) contains(whole, part any) bool {
	switch v := whole.(type) {
	case *view:
		_, ok := v.table.Entries[r.textOf(part)]
		return ok
	case map[string]any:
		_, ok := v[r.textOf(part)]
		return ok
	case []any:
		part = r.materialize(part)
		return slices.ContainsFunc(v, func(item any) bool { return r.equal(item, part) })
	}
	return whole != nil && part != nil && strings.Contains(r.textOf(whole), r.textOf(part))
}

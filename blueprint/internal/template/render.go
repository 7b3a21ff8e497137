package template

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template/parse"
	"unicode/utf8"
)

const detailsHidden = " (details are hidden because the template read a sensitive value)"

// Result is a rendered template.
type Result struct {
	JSON      json.RawMessage // a string, unless the template is exactly one reference
	Sensitive bool
}

// run is one rendering of one template. A failure unwinds it by panicking with a *Problem.
type run struct {
	*Template
	budget    *Budget
	variables []variable[any]
	out       strings.Builder
	node      parse.Node // the action being run
	sensitive bool
}

// Render runs the template on scope, at the budget's expense.
func (t *Template) Render(scope *Table, budget *Budget) (result Result, problem *Problem) {
	root := &view{table: scope}
	r := &run{Template: t, budget: budget, variables: []variable[any]{{"$", root}}}
	defer func() {
		if recovered := recover(); recovered != nil {
			var ok bool
			if problem, ok = recovered.(*Problem); !ok {
				panic(recovered)
			}
		}
	}()
	if t.sole != nil {
		r.node = t.sole
		value := r.plain(r.pipeline(root, t.sole))
		r.weigh(value)
		encoded, err := Encode(value)
		if err != nil {
			r.failOn("writing JSON", err)
		}
		return Result{encoded, r.sensitive}, nil
	}
	if text, ok := t.Literal(); ok {
		r.write(text)
	}
	r.list(root, t.root)
	if !utf8.ValidString(r.out.String()) {
		r.fail("the rendered value is not valid UTF-8; was a character cut in half, or binary data decoded?")
	}
	return Result{Quote(r.out.String()), r.sensitive}, nil
}

func (r *run) fail(format string, args ...any) { panic(r.problem(fmt.Sprintf(format, args...))) }

func (r *run) problem(message string) *Problem {
	problem := &Problem{Message: message}
	if r.node != nil {
		problem.Offset = r.offset(r.node)
	}
	return problem
}

// failOn reports an error whose text may quote data.
func (r *run) failOn(what string, err error) {
	if r.sensitive {
		r.fail("%s failed%s", what, detailsHidden)
	}
	r.fail("%s: %v", what, err)
}

func (r *run) write(text string) {
	r.checkSize(r.out.Len() + len(text))
	r.spend(len(text) / bytesPerUnit)
	r.out.WriteString(text)
}

func (r *run) textOf(value any) string {
	value = r.plain(value)
	r.weigh(value)
	return text(value)
}

// flow says how a list of nodes ended.
type flow int

const (
	flowOn flow = iota
	flowBreak
	flowContinue
)

func (r *run) list(dot any, list *parse.ListNode) flow {
	if list == nil {
		return flowOn
	}
	for _, node := range list.Nodes {
		r.spend(1)
		if n, ok := node.(*parse.TextNode); ok {
			r.write(r.text(n))
			continue
		}
		r.node = node
		if ended := r.action(dot, node); ended != flowOn {
			return ended
		}
	}
	return flowOn
}

func (r *run) action(dot any, node parse.Node) flow {
	switch n := node.(type) {
	case *parse.ActionNode:
		if value := r.declare(dot, n.Pipe); len(n.Pipe.Decl) == 0 {
			r.write(r.textOf(value))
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

func (r *run) dropVariables(keep int) { r.variables = r.variables[:keep] }

func (r *run) branch(dot any, n *parse.BranchNode) flow {
	defer r.dropVariables(len(r.variables))
	value := r.declare(dot, n.Pipe)
	if !truth(value) {
		return r.list(dot, n.ElseList)
	}
	if n.NodeType == parse.NodeWith {
		dot = value
	}
	return r.list(dot, n.List)
}

func (r *run) loop(dot any, n *parse.RangeNode) flow {
	outer := len(r.variables)
	defer r.dropVariables(outer)
	count, item := r.items(r.plain(r.pipeline(dot, n.Pipe)))
	for i := range count {
		r.node = n
		r.step()
		key, value := item(i)
		if len(n.Pipe.Decl) == 2 {
			r.bind(n.Pipe, key, value)
		} else {
			r.bind(n.Pipe, value)
		}
		if r.list(value, n.List) == flowBreak {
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
		r.spend(len(v))
		keys := slices.Sorted(maps.Keys(v))
		return int64(len(keys)), func(i int64) (any, any) { return keys[i], v[keys[i]] }
	default:
		r.fail("range needs a list, an object or a whole number, not %s; fromJson and splitList make lists of text", describe(over))
	}
	return 0, nil
}

func (r *run) declare(dot any, pipe *parse.PipeNode) any {
	value := r.pipeline(dot, pipe)
	r.bind(pipe, value, value)
	return value
}

func (r *run) bind(pipe *parse.PipeNode, values ...any) {
	for i, name := range pipe.Decl {
		if pipe.IsAssign {
			*r.variable(name.Ident[0]) = values[i]
		} else {
			r.variables = append(r.variables, variable[any]{name.Ident[0], values[i]})
		}
	}
}

func (r *run) variable(name string) *any {
	r.spend(len(r.variables) / 16)
	value := findVariable(r.variables, name)
	if value == nil {
		r.fail("undefined variable %q", name)
	}
	return value
}

func (r *run) pipeline(dot any, pipe *parse.PipeNode) any {
	var piped []any
	for _, command := range pipe.Cmds {
		piped = []any{r.command(dot, command.Args[0], command.Args[1:], piped)}
	}
	return piped[0]
}

func (r *run) command(dot any, head parse.Node, operands []parse.Node, piped []any) any {
	r.spend(1)
	identifier, isCall := head.(*parse.IdentifierNode)
	args := make([]any, 0, len(operands)+len(piped))
	for _, operand := range operands {
		arg := r.command(dot, operand, nil, nil)
		if isCall && (identifier.Ident == "and" && !truth(arg) || identifier.Ident == "or" && truth(arg)) {
			return arg
		}
		args = append(args, arg)
	}
	args = append(args, piped...)

	switch n := head.(type) {
	case *parse.IdentifierNode:
		return r.call(n.Ident, args)
	case *parse.FieldNode:
		return r.fields(dot, n.Ident, args)
	case *parse.VariableNode:
		return r.fields(*r.variable(n.Ident[0]), n.Ident[1:], args)
	case *parse.ChainNode:
		return r.fields(r.command(dot, n.Node, nil, nil), n.Field, args)
	}
	return r.fields(r.operand(dot, head), nil, args)
}

func (r *run) operand(dot any, node parse.Node) any {
	switch n := node.(type) {
	case *parse.DotNode:
		return dot
	case *parse.PipeNode:
		return r.declare(dot, n)
	case *parse.StringNode:
		return n.Text
	case *parse.BoolNode:
		return n.True
	case *parse.NumberNode:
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
	r.spend(len(names))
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

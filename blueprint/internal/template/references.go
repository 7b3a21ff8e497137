package template

import (
	"fmt"
	"slices"
	"text/template/parse"

	"github.com/torq-env/torq/blueprint/suggest"
)

// Reference is a place in the scope that a template reaches.
type Reference struct {
	Path   []string // from the root, such as grains, vpc, outputs, id
	Offset int      // of its action
	// Whole says that the value at Path is used, and not only stepped through. Where Path is a
	// table, such as .inputs, any member may then be read.
	Whole bool
	// Optional says that rendering may succeed although Path is missing.
	Optional bool
}

// Under reports whether the reference starts at this name of the scope, such as grains.
func (r Reference) Under(root string) bool { return len(r.Path) > 0 && r.Path[0] == root }

// NameUnder returns the name that follows root in the reference, such as a grain's.
func (r Reference) NameUnder(root string) (string, bool) {
	if len(r.Path) < 2 || r.Path[0] != root {
		return "", false
	}
	return r.Path[1], true
}

// longestPath reaches one key past grains.G.activities.deploy.commands.C.outputs.NAME.
const longestPath = 9

// origin is what is known of a value before rendering.
type origin struct {
	inScope  bool
	path     []string
	constant *string
}

type analyzer struct {
	*Template
	variables []variable[origin]
	at        int // offset of the current action
	branches  int
	problems  []Problem
}

type variable[T any] struct {
	name  string
	value T
}

func findVariable[T any](variables []variable[T], name string) *T {
	for i := len(variables) - 1; i >= 0; i-- {
		if variables[i].name == name {
			return &variables[i].value
		}
	}
	return nil
}

func (t *Template) analyze() []Problem {
	root := origin{inScope: true}
	a := analyzer{Template: t, variables: []variable[origin]{{"$", root}}}
	if only, ok := t.root.Nodes[0].(*parse.ActionNode); ok && len(t.pieces) == 1 && len(only.Pipe.Decl) == 0 {
		a.at = t.offset(only)
		result := a.pipeline(root, only.Pipe)
		a.use(result)
		t.IsReference = result.inScope || isIndex(only.Pipe)
	} else {
		a.list(root, t.root)
	}
	return a.problems
}

// isIndex reports whether a pipeline only picks a member, which makes it a reference too.
func isIndex(pipe *parse.PipeNode) bool {
	name, ok := pipe.Cmds[0].Args[0].(*parse.IdentifierNode)
	return ok && len(pipe.Cmds) == 1 && (name.Ident == "index" || name.Ident == "get")
}

func (a *analyzer) report(format string, args ...any) {
	if len(a.problems) < maxProblems {
		a.problems = append(a.problems, Problem{Offset: a.at, Message: fmt.Sprintf(format, args...)})
	}
}

// hint is slow, so it is given only for the first few mistakes.
func (a *analyzer) hint(name string, known []string) string {
	if len(a.problems) >= 20 {
		return ""
	}
	return suggest.Hint(name, known)
}

func (a *analyzer) record(o origin, whole bool) {
	if o.inScope {
		a.References = append(a.References, Reference{o.path, a.at, whole, a.branches > 0})
	}
}

// use records that a whole value may be read: it is printed, or passed to a function.
func (a *analyzer) use(o origin) { a.record(o, true) }

// useNames is use for a function such as hasKey, which reads a table's names but not all of its values.
func (a *analyzer) useNames(o origin) { a.record(o, len(o.path) == 0 || o.path[0] == "grains") }

func (a *analyzer) list(dot origin, list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		a.at = a.offset(node)
		switch n := node.(type) {
		case *parse.ActionNode:
			if result := a.declare(dot, n.Pipe); len(n.Pipe.Decl) == 0 {
				a.use(result)
			}
		case *parse.IfNode:
			a.branch(dot, &n.BranchNode)
		case *parse.WithNode:
			a.branch(dot, &n.BranchNode)
		case *parse.RangeNode:
			a.branch(dot, &n.BranchNode)
		}
	}
}

func (a *analyzer) branch(dot origin, n *parse.BranchNode) {
	outer := len(a.variables)
	inner := dot
	switch n.NodeType {
	case parse.NodeRange:
		a.use(a.pipeline(dot, n.Pipe))
		a.bind(n.Pipe, origin{})
		inner = origin{}
	case parse.NodeWith:
		inner = a.declare(dot, n.Pipe)
		a.record(inner, false)
	default:
		a.record(a.declare(dot, n.Pipe), false)
	}
	a.branches++
	declared := len(a.variables)
	a.list(inner, n.List)
	a.variables = a.variables[:declared]
	a.list(dot, n.ElseList)
	a.branches--
	a.variables = a.variables[:outer]
}

func (a *analyzer) declare(dot origin, pipe *parse.PipeNode) origin {
	result := a.pipeline(dot, pipe)
	a.bind(pipe, result)
	return result
}

func (a *analyzer) bind(pipe *parse.PipeNode, value origin) {
	value.constant = nil // a loop may assign to the variable after it is read
	for _, name := range pipe.Decl {
		if !pipe.IsAssign {
			a.record(value, false)
			a.variables = append(a.variables, variable[origin]{name.Ident[0], value})
		} else if old := findVariable(a.variables, name.Ident[0]); old != nil {
			// From here on the variable may hold either value.
			a.use(*old)
			a.use(value)
			*old = origin{}
		} else {
			a.report("bad template: undefined variable %q", name.Ident[0])
		}
	}
	if len(a.variables) > maxNesting {
		a.report("%s", tooManyVariables)
		a.variables = a.variables[:maxNesting]
	}
}

func (a *analyzer) pipeline(dot origin, pipe *parse.PipeNode) origin {
	var piped []origin
	for _, command := range pipe.Cmds {
		piped = []origin{a.command(dot, command.Args[0], command.Args[1:], piped)}
	}
	return piped[0]
}

func (a *analyzer) command(dot origin, head parse.Node, operands []parse.Node, piped []origin) origin {
	var name string
	if identifier, ok := head.(*parse.IdentifierNode); ok {
		name = identifier.Ident
		a.checkFunction(name, len(operands)+len(piped))
		a.Varies = a.Varies || slices.Contains(nondeterministic, name)
	}
	var args []origin
	outer := a.branches
	for _, operand := range operands {
		args = append(args, a.command(dot, operand, nil, nil))
		if name == "and" || name == "or" {
			a.branches++
		}
	}
	a.branches = outer
	args = append(args, piped...)

	if (name == "index" || name == "get") && len(args) > 0 {
		return a.index(name, args[0], args[1:])
	}
	for _, arg := range args {
		if slices.Contains(selective, name) {
			a.useNames(arg)
			a.addKeyInputs(arg, name, keysGiven(name, args))
		} else {
			a.use(arg)
		}
	}
	result := a.operand(dot, head)
	if len(args) > 0 && result.inScope {
		a.record(result, false)
		a.report("bad template: a value takes no arguments; is a | or a function missing?")
	}
	return result
}

func (a *analyzer) index(function string, from origin, keys []origin) origin {
	for _, key := range keys {
		a.use(key)
		if key.constant == nil {
			a.use(from)
			from = origin{}
		} else {
			from = from.member(*key.constant)
		}
	}
	if function == "get" && len(from.path) == 2 && from.path[0] == "params" {
		a.branches++
		a.use(from)
		a.branches--
		return origin{}
	}
	return from
}

func (a *analyzer) operand(dot origin, node parse.Node) origin {
	switch n := node.(type) {
	case *parse.DotNode:
		return dot
	case *parse.FieldNode:
		return dot.fields(n.Ident)
	case *parse.VariableNode:
		if value := findVariable(a.variables, n.Ident[0]); value != nil {
			return value.fields(n.Ident[1:])
		}
		a.report("bad template: undefined variable %q", n.Ident[0])
	case *parse.ChainNode:
		return a.command(dot, n.Node, nil, nil).fields(n.Field)
	case *parse.PipeNode:
		return a.declare(dot, n)
	case *parse.StringNode:
		return origin{constant: &n.Text}
	}
	return origin{}
}

func (a *analyzer) checkFunction(name string, arguments int) {
	switch {
	case slices.Contains(forbidden, name):
		a.report("the function %q does not exist in blueprints, which cannot read the machine they are rendered on; use an input", name)
	case missingDot.MatchString(name) || missingDot.MatchString(name+"."):
		a.report("a reference starts with a dot: write .%s", name)
	case !isFunction(name):
		a.report("unknown function %q%s", name, a.hint(name, functionNames()))
	default:
		if err := checkArity(functions()[name].Type(), arguments); err != nil {
			a.report("%s %v", name, err)
		}
	}
}

func (o origin) member(name string) origin {
	if !o.inScope {
		return origin{}
	}
	if len(o.path) >= longestPath {
		return o // inside a value, where nothing more is checked
	}
	return origin{inScope: true, path: append(slices.Clip(o.path), name)}
}

func (o origin) fields(names []string) origin {
	for _, name := range names {
		o = o.member(decodeName(name))
	}
	return o
}

package script

import (
	"regexp"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// quoting is how the shell reads the text around a mark.
type quoting int

const (
	bare quoting = iota
	// double covers double quotes, heredocs and arithmetic: no word is split there.
	double
	single
	dollarSingle
)

// position says how the shell treats the values below a node of the syntax tree.
type position struct {
	node    syntax.Node
	quoting quoting
	// constraint is nil where any text will do.
	constraint *constraint
	// arguments holds the constraints on a builtin's arguments.
	arguments map[syntax.Node]*constraint
}

// walker fills the slots.
type walker struct {
	*binding
	path []position
	// backquotes rewrite those that hold values as $( ), after which the text must be parsed again.
	backquotes []edit
}

func (w *walker) walk(file *syntax.File) (again bool) {
	w.path = []position{{}}
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			w.path = w.path[:len(w.path)-1]
			return true
		}
		here := w.enter(w.path[len(w.path)-1], node)
		descend := w.visit(&here)
		if descend {
			w.path = append(w.path, here)
		}
		return descend
	})
	return len(w.backquotes) > 0
}

// enter works out a node's position from its role in its parent.
func (w *walker) enter(parent position, node syntax.Node) position {
	here := position{node: node, quoting: parent.quoting, constraint: parent.constraint}
	switch p := parent.node.(type) {
	case *syntax.CmdSubst, *syntax.ProcSubst:
		here.quoting, here.constraint = bare, nil
	case *syntax.DblQuoted:
		here.quoting = double
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.CStyleLoop:
		here.quoting, here.constraint = double, integer
	case *syntax.LetClause:
		here.constraint = integer
	case *syntax.ParamExp:
		w.enterExpansion(p, &here)
	case *syntax.Stmt:
		if input, ok := node.(*syntax.Redirect); ok && slices.Contains(inlineInputs, input.Op) && w.readsScript(p) {
			here.constraint = safeAsScript
		}
	case *syntax.Redirect:
		if node == p.Hdoc {
			here.quoting = double
		} else if p.Op == syntax.DplOut || p.Op == syntax.DplIn {
			here.constraint = descriptor
		}
	case *syntax.BinaryTest:
		if slices.Contains(arithmeticTests, p.Op) {
			here.constraint = integer
		}
	case *syntax.UnaryTest:
		if p.Op == syntax.TsVarSet || p.Op == syntax.TsRefVar {
			here.constraint = w.nameIn(node)
		}
	case *syntax.Assign:
		if node == p.Index {
			here.quoting, here.constraint = w.subscript(p.Name)
		} else if p.Name != nil && here.constraint == nil {
			here.constraint = w.declared.assigned(p.Name.Value)
		}
	case *syntax.ArrayElem:
		if node == p.Index {
			here.quoting, here.constraint = w.subscript(w.path[len(w.path)-3].node.(*syntax.Assign).Name)
		}
	case *syntax.ForClause:
		if loop, ok := node.(*syntax.WordIter); ok && loop.Name != nil {
			here.constraint = w.declared.assigned(loop.Name.Value)
		}
	case *syntax.CallExpr, *syntax.DeclClause:
		here.constraint = parent.arguments[node]
	}
	return here
}

func (w *walker) enterExpansion(p *syntax.ParamExp, here *position) {
	switch {
	case here.node == p.Index && here.constraint == integer, p.Slice != nil && (here.node == p.Slice.Offset || here.node == p.Slice.Length):
		here.quoting, here.constraint = double, integer
	case here.node == p.Index:
		here.quoting, here.constraint = w.subscript(p.Param)
	case p.Repl != nil, p.Exp != nil && !slices.Contains(defaults, p.Exp.Op):
		// Quotes around the whole expansion do not reach into a pattern.
		here.quoting = bare
	case p.Exp != nil && p.Param != nil && here.constraint == nil && (p.Exp.Op == syntax.AssignUnset || p.Exp.Op == syntax.AssignUnsetOrNull):
		here.constraint = w.declared.assigned(p.Param.Value)
	}
}

func (w *walker) subscript(array *syntax.Lit) (quoting, *constraint) {
	if array != nil && w.declared.associative(array.Value) {
		return bare, key
	}
	return double, integer
}

var (
	inlineInputs    = []syntax.RedirOperator{syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc}
	arithmeticTests = []syntax.BinTestOperator{syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr}
	defaults        = []syntax.ParExpOperator{
		syntax.AlternateUnset, syntax.AlternateUnsetOrNull, syntax.DefaultUnset, syntax.DefaultUnsetOrNull,
		syntax.ErrorUnset, syntax.ErrorUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull,
	}
	valueAsName = regexp.MustCompile(`^\w*(` + regexp.QuoteMeta(mark) + `\w*)+\+?=`)
)

// visit deals with the marks that a node holds itself, and reports whether its children may hold more.
func (w *walker) visit(here *position) (descend bool) {
	parent := w.path[len(w.path)-1].node
	switch node := here.node.(type) {
	case *syntax.Lit:
		switch parent.(type) {
		case *syntax.Word, *syntax.DblQuoted:
			w.fill(node, *here)
		}
	case *syntax.SglQuoted:
		w.fillSingleQuoted(node, *here)
	case *syntax.Comment:
		w.fill(node, position{quoting: single})
	case *syntax.ExtGlob:
		w.fillExtGlob(node, *here)
		return false
	case *syntax.CmdSubst:
		if node.Backquotes && len(w.in(node)) > 0 {
			_, inDoubleQuotes := parent.(*syntax.DblQuoted)
			w.backquotes = append(w.backquotes, w.unbackquote(node, inDoubleQuotes))
			return false
		}
	case *syntax.Redirect:
		return !w.visitHeredoc(node, here.constraint)
	case *syntax.Word:
		if coprocess, ok := parent.(*syntax.CoprocClause); ok && coprocess.Name == node {
			return false
		}
		w.escapeDollars(node.Parts)
	case *syntax.DblQuoted:
		w.escapeDollars(node.Parts)
	case *syntax.CallExpr:
		if len(node.Args) > 0 && len(w.in(node.Args[0])) > 0 && valueAsName.MatchString(w.source(node.Args[0])) {
			w.refuse(w.in(node.Args[0])[0], "a value cannot name the variable of a plain assignment; put `export` before it")
		}
		here.arguments = w.callConstraints(node)
	case *syntax.DeclClause:
		here.arguments = w.declarationConstraints(node)
	}
	return true
}

func (b *binding) source(node syntax.Node) string {
	from, to := span(node)
	return b.text[from:min(to, len(b.text))]
}

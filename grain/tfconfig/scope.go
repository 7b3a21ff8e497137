package tfconfig

import (
	"path"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// MaxValueSize bounds, roughly in bytes, an untrusted value that others are built from. A larger one is unknown.
const MaxValueSize = 16 << 10

// Scope evaluates the expressions of one module or one Terragrunt file.
type Scope struct {
	Locals map[string]hcl.Expression
	// Variable returns the value of a name other than local, and Call the result of a function. By default every such
	// name is unknown, and Call is Builtin.
	Variable func(name string) cty.Value
	Call     func(name string, args []cty.Value) cty.Value

	reader *Reader
	values map[string]cty.Value // of the locals evaluated so far
}

// NewScope returns a scope with no locals.
func (r *Reader) NewScope() *Scope {
	s := &Scope{reader: r, Locals: map[string]hcl.Expression{}, values: map[string]cty.Value{}}
	s.Variable, s.Call = func(string) cty.Value { return cty.DynamicVal }, s.Builtin
	return s
}

// Declare adds a file's locals. One that is declared twice, as by an override file, may have either value.
func (s *Scope) Declare(body *hclsyntax.Body) {
	for _, block := range NativeBlocks(body, "locals") {
		for name, attribute := range block.Body.Attributes {
			expression := attribute.Expr
			if earlier, ok := s.Locals[name].(hclsyntax.Expression); ok {
				either := &hclsyntax.LiteralValueExpr{Val: cty.UnknownVal(cty.Bool)}
				expression = &hclsyntax.ConditionalExpr{Condition: either, TrueResult: earlier, FalseResult: expression}
			}
			s.Locals[name] = expression
		}
	}
}

// local evaluates a local once. In a cycle it reads itself as unknown.
func (s *Scope) local(name string) cty.Value {
	if _, begun := s.values[name]; !begun {
		s.values[name] = cty.DynamicVal
		if value := s.Value(s.Locals[name]); s.withinBounds(value) {
			s.values[name] = value
		}
	}
	return s.values[name]
}

// AllLocals evaluates every local.
func (s *Scope) AllLocals() map[string]cty.Value {
	all := make(map[string]cty.Value, len(s.Locals))
	for name := range s.Locals {
		all[name] = s.local(name)
	}
	return all
}

// Text evaluates an attribute. It returns "" unless that is set, and is a known string.
func (s *Scope) Text(body hcl.Body, name string) string {
	text, _ := Text(s.Value(Expr(body, name)))
	return text
}

// Value evaluates an expression, which may be nil. The value is wholly or partly unknown if the files do not tell.
func (s *Scope) Value(expression hcl.Expression) cty.Value {
	root, native := expression.(hclsyntax.Expression)
	if !native {
		return cty.DynamicVal
	}
	trusted := s.reader.Mode == Trusted
	eval := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: map[string]function.Function{}}
	locals, loops, readsAnyLocal := map[string]cty.Value{}, 0, false
	for _, node := range Nodes[hclsyntax.Node](root) {
		switch node := node.(type) {
		case *hclsyntax.ForExpr:
			loops++
		case *hclsyntax.FunctionCallExpr:
			eval.Functions[node.Name] = s.function(node.Name)
		case *hclsyntax.ScopeTraversalExpr:
			if names := Names(node.Traversal); names[0] != "local" {
				eval.Variables[names[0]] = s.Variable(names[0])
			} else if len(names) > 1 {
				locals[names[1]] = s.local(names[1])
			} else {
				readsAnyLocal = true
			}
		}
	}
	if !trusted && (loops > 1 || readsAnyLocal) {
		return cty.DynamicVal // nested loops, or all the locals together, can be of any size
	} else if readsAnyLocal {
		locals = s.AllLocals()
	}
	eval.Variables["local"] = cty.ObjectVal(locals)
	value, problems := root.Value(eval)
	if problems.HasErrors() && (!trusted || !value.Type().IsObjectType()) {
		return cty.DynamicVal
	}
	return value
}

func (s *Scope) function(name string) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl:     func(args []cty.Value, _ cty.Type) (cty.Value, error) { return s.Call(name, args), nil },
	})
}

// builtins has the functions that paths are commonly built with.
var builtins = map[string]function.Function{
	"concat": stdlib.ConcatFunc, "element": stdlib.ElementFunc, "format": stdlib.FormatFunc, "join": stdlib.JoinFunc,
	"lookup": stdlib.LookupFunc, "lower": stdlib.LowerFunc, "merge": stdlib.MergeFunc, "slice": stdlib.SliceFunc,
	"split": stdlib.SplitFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc,
	"trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc, "length": stdlib.LengthFunc,
}

// wideVerb matches a format that pads its text to a thousand characters or more.
var wideVerb = regexp.MustCompile(`%[^a-zA-Z%]*\d{4}`)

// Builtin calls a function that Terraform and Terragrunt share. The result is unknown if torq lacks it, or it fails.
func (s *Scope) Builtin(name string, args []cty.Value) cty.Value {
	isWide := func(arg cty.Value) bool { text, _ := Text(arg); return wideVerb.MatchString(text) }
	if f, ok := builtins[name]; ok && s.withinBounds(args...) && !slices.ContainsFunc(args, isWide) {
		if value, err := f.Call(args); err == nil {
			return value
		}
	}
	switch first := Argument(args, 0); {
	case name == "dirname":
		return cty.StringVal(path.Dir(first))
	case name == "basename" && path.Clean(first) != s.reader.Root: // a run's copy of the repository has another name
		return cty.StringVal(path.Base(first))
	}
	return cty.DynamicVal
}

// Argument returns a function's argument if it is there and is a known string, and otherwise "".
func Argument(args []cty.Value, i int) (text string) {
	if i < len(args) {
		text, _ = Text(args[i])
	}
	return text
}

func (s *Scope) withinBounds(values ...cty.Value) bool {
	if s.reader.Mode == Trusted {
		return true
	}
	size := 0
	for _, value := range values {
		_ = cty.Walk(value, func(_ cty.Path, v cty.Value) (bool, error) {
			text, _ := Text(v)
			size += 16 + len(text)
			return size <= MaxValueSize, nil
		})
	}
	return size <= MaxValueSize
}

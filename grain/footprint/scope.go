package footprint

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// maxWeight bounds, roughly in bytes, a value that others are built from. A heavier one is unknown.
const maxWeight = 16 << 10

// scope evaluates the expressions of one module, or of one Terragrunt file as one unit sees it.
type scope struct {
	found references
	// folder is that of the module, or of the file.
	folder string
	// file is nil for a module.
	file *configuration

	locals   map[string]hclsyntax.Expression
	settled  map[string]cty.Value
	patterns map[string][]string
}

func newScope(found references, dir string) *scope {
	return &scope{
		found: found, folder: dir,
		locals: map[string]hclsyntax.Expression{}, settled: map[string]cty.Value{}, patterns: map[string][]string{},
	}
}

func (s *scope) declare(body *hclsyntax.Body) {
	for _, block := range body.Blocks {
		if block.Type != "locals" {
			continue
		}
		for name, a := range block.Body.Attributes {
			if earlier := s.locals[name]; earlier != nil { // an override file, or both main.tf and main.tofu
				s.locals[name] = &hclsyntax.ConditionalExpr{
					Condition: &hclsyntax.LiteralValueExpr{Val: cty.UnknownVal(cty.Bool)}, TrueResult: earlier, FalseResult: a.Expr,
				}
			} else {
				s.locals[name] = a.Expr
			}
		}
	}
}

// local evaluates a local once. In a cycle it reads itself as unknown.
func (s *scope) local(name string) cty.Value {
	if _, begun := s.settled[name]; !begun {
		s.settled[name] = cty.DynamicVal
		if value := s.value(s.locals[name]); isLight(value) {
			s.settled[name] = value
		}
	}
	return s.settled[name]
}

func (s *scope) allLocals() cty.Value {
	all := make(map[string]cty.Value, len(s.locals))
	for name := range s.locals {
		all[name] = s.local(name)
	}
	return cty.ObjectVal(all)
}

// value is unknown, in whole or in part, where the files do not tell.
func (s *scope) value(expression hclsyntax.Expression) cty.Value {
	if expression == nil {
		return cty.DynamicVal
	}
	context := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: map[string]function.Function{}}
	locals, loops := map[string]cty.Value{}, 0
	_ = hclsyntax.VisitAll(expression, func(node hclsyntax.Node) hcl.Diagnostics {
		switch n := node.(type) {
		case *hclsyntax.ForExpr:
			loops++
		case *hclsyntax.FunctionCallExpr:
			context.Functions[n.Name] = s.function(n.Name)
		case *hclsyntax.ScopeTraversalExpr:
			steps := names(n.Traversal)
			context.Variables[steps[0]] = s.variable(steps[0])
			if steps[0] == "local" && len(steps) > 1 {
				locals[steps[1]] = s.local(steps[1])
			} else if steps[0] == "local" {
				loops += 2 // there is no telling which it reads
			}
		}
		return nil
	})
	if loops > 1 {
		return cty.DynamicVal // loops in loops can take any time
	}
	context.Variables["local"] = cty.ObjectVal(locals)
	value, problems := expression.Value(context)
	if problems.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

func (s *scope) variable(name string) cty.Value {
	switch {
	case s.file != nil && name == "include":
		return s.file.exposed()
	case s.file != nil && name == "values" && s.file.values != cty.NilVal:
		return s.file.values
	}
	return cty.DynamicVal
}

func isLight(values ...cty.Value) bool {
	weight := 0
	for _, value := range values {
		_ = cty.Walk(value, func(_ cty.Path, v cty.Value) (bool, error) {
			known, _ := text(v)
			weight += 16 + len(known)
			return weight <= maxWeight, nil
		})
	}
	return weight <= maxWeight
}

func text(value cty.Value) (string, bool) {
	if !value.IsKnown() || value.IsNull() || value.Type() != cty.String {
		return "", false
	}
	return value.AsString(), true
}

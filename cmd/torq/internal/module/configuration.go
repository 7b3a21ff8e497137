package module

import (
	"errors"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// maxReads ends configurations that read each other.
const maxReads = 100

// evaluation is the reading of one unit.
type evaluation struct {
	root  string
	reads int
	needs *[]string
}

// configuration is a Terragrunt file, as one unit sees it.
type configuration struct {
	*evaluation
	reader *Reader
	path   string
	dir    string // the unit's, also in a file that the unit includes
	body   *hclsyntax.Body

	merged      []*configuration
	lostInclude bool
	exposed     map[string]cty.Value

	// pending holds the locals that nothing has asked for yet.
	pending map[string]hcl.Expression
	locals  map[string]cty.Value
}

func (r *Reader) configuration(e *evaluation, path, dir string) (*configuration, error) {
	if e.reads++; e.reads > maxReads || !r.holds(path) {
		return nil, errors.New(path + " cannot be read")
	}
	parsed, err := r.parse(path)
	if err != nil {
		return nil, err
	}
	body, ok := parsed.(*hclsyntax.Body)
	if !ok {
		return nil, errors.New(path + " is JSON")
	}
	*e.needs = append(*e.needs, path)
	c := &configuration{
		evaluation: e, reader: r, path: path, dir: dir, body: body,
		exposed: map[string]cty.Value{}, pending: map[string]hcl.Expression{}, locals: map[string]cty.Value{},
	}
	// Locals may read an include, and not the other way round.
	for _, block := range body.Blocks {
		if block.Type == "include" {
			c.include(block)
		}
	}
	for _, block := range body.Blocks {
		if block.Type == "locals" {
			for name, a := range block.Body.Attributes {
				c.pending[name], c.locals[name] = a.Expr, cty.DynamicVal
			}
		}
	}
	return c, nil
}

func (c *configuration) include(block *hclsyntax.Block) {
	path, known := text(c.value(attribute(block.Body, "path")))
	if !known {
		c.lostInclude = true
		return
	}
	included, err := c.reader.configuration(c.evaluation, c.resolve(path), c.dir)
	if err != nil {
		c.lostInclude = true
		return
	}
	if strategy, _ := text(constant(attribute(block.Body, "merge_strategy"))); strategy != "no_merge" {
		c.merged = append(c.merged, included)
	}
	if len(block.Labels) == 1 && block.Body.Attributes["expose"] != nil {
		c.exposed[block.Labels[0]] = included.object()
	}
}

// object is what another file can read of this one.
func (c *configuration) object() cty.Value {
	for name := range c.locals {
		c.settle(name)
	}
	inputs := cty.DynamicVal
	if len(c.merged) == 0 && !c.lostInclude {
		inputs = c.value(attribute(c.body, "inputs"))
	}
	return cty.ObjectVal(map[string]cty.Value{"locals": cty.ObjectVal(c.locals), "inputs": inputs})
}

// settle evaluates a local once. In a cycle it reads itself as unknown.
func (c *configuration) settle(name string) {
	if expression := c.pending[name]; expression != nil {
		delete(c.pending, name)
		c.locals[name] = c.value(expression)
	}
}

// value is unknown, in whole or in part, where the files do not tell.
func (c *configuration) value(expression hcl.Expression) cty.Value {
	node, ok := expression.(hclsyntax.Expression)
	if !ok {
		return cty.DynamicVal
	}
	scope := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: map[string]function.Function{}}
	for _, reference := range node.Variables() {
		scope.Variables[reference.RootName()] = cty.DynamicVal
		if len(reference) > 1 && reference.RootName() == "local" {
			step, _ := reference[1].(hcl.TraverseAttr)
			c.settle(step.Name)
		}
	}
	scope.Variables["local"], scope.Variables["include"] = cty.ObjectVal(c.locals), cty.ObjectVal(c.exposed)
	_ = hclsyntax.VisitAll(node, func(n hclsyntax.Node) hcl.Diagnostics {
		if call, ok := n.(*hclsyntax.FunctionCallExpr); ok {
			scope.Functions[call.Name] = c.function(call.Name)
		}
		return nil
	})
	// What fails comes back as unknown.
	value, _ := node.Value(scope)
	return value
}

func (c *configuration) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(c.dir, path)
}

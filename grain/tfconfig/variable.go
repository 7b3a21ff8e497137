package tfconfig

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Variable is a root module's variable.
type Variable struct {
	Name, Description string
	// Type is the first word of its type, such as string or list. It is "" where none is declared.
	Type string
	// Default is nil for a required variable.
	Default              *cty.Value
	Sensitive, Ephemeral bool
	// Const is true for a variable that init reads, in a module's source or version.
	Const bool
	// Allowed comes from a validation of the form contains([...], var.NAME).
	Allowed []string
}

var variableSchema = &hcl.BodySchema{
	Attributes: []hcl.AttributeSchema{
		{Name: "type"}, {Name: "description"}, {Name: "default"},
		{Name: "sensitive"}, {Name: "ephemeral"}, {Name: "const"},
	},
	Blocks: []hcl.BlockHeaderSchema{{Type: "validation"}},
}

// readVariable builds on an earlier block of that name, as an override file does.
func (m *Module) readVariable(name string, body hcl.Body) {
	v := m.Variables[name]
	if v.Name == "" {
		v.Name, m.VariableNames = name, append(m.VariableNames, name)
	}
	content, _, _ := body.PartialContent(variableSchema)
	for _, attribute := range content.Attributes {
		value := Constant(attribute.Expr)
		// Terraform takes "true" for true.
		switch text, _ := ToText(value); attribute.Name {
		case "type":
			v.Type = hcl.ExprAsKeyword(attribute.Expr)
			if call, problems := hcl.ExprCall(attribute.Expr); !problems.HasErrors() {
				v.Type = call.Name
			}
		case "description":
			v.Description = text
		case "default":
			v.Default = &value
		case "sensitive":
			v.Sensitive = v.Sensitive || text == "true"
		case "ephemeral":
			v.Ephemeral = v.Ephemeral || text == "true"
		case "const":
			v.Const = v.Const || text == "true"
		}
	}
	for _, validation := range content.Blocks {
		if allowed := allowedValues(name, Expr(validation.Body, "condition")); allowed != nil {
			v.Allowed = allowed
		}
	}
	m.Variables[name] = v
}

func allowedValues(variable string, condition hcl.Expression) (allowed []string) {
	if call, ok := condition.(*hclsyntax.FunctionCallExpr); ok && call.Name == "contains" && len(call.Args) == 2 {
		subject, _ := hcl.AbsTraversalForExpr(call.Args[1])
		if len(subject) == 2 && slices.Equal(Names(subject), []string{"var", variable}) {
			allowed, _ = Texts(Constant(call.Args[0]))
		}
	}
	return allowed
}

// HasConstants reports whether init reads any of the module's variables.
func (m Module) HasConstants() bool { return m.hasVariable(func(v Variable) bool { return v.Const }) }

// HasEphemerals reports whether the module has a variable that no plan holds.
func (m Module) HasEphemerals() bool {
	return m.hasVariable(func(v Variable) bool { return v.Ephemeral })
}

func (m Module) hasVariable(matches func(Variable) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.Variables)), matches)
}

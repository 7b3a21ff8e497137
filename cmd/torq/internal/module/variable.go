package module

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Variable is a root module's variable.
type Variable struct {
	Name, Description string
	// Type is the first word of its type, such as string or list. It is empty where none is declared.
	Type string
	// Default is nil for a required variable.
	Default   *cty.Value
	Sensitive bool
	// Allowed comes from a validation of the form contains([...], var.NAME).
	Allowed []string
}

var variableSchema = &hcl.BodySchema{
	Attributes: []hcl.AttributeSchema{{Name: "type"}, {Name: "description"}, {Name: "default"}, {Name: "sensitive"}, {Name: "ephemeral"}},
	Blocks:     []hcl.BlockHeaderSchema{{Type: "validation"}},
}

// read changes only what the block sets, as an override file does.
func (v *Variable) read(body hcl.Body) {
	content, _, _ := body.PartialContent(variableSchema)
	for name, a := range content.Attributes {
		switch value := constant(a.Expr); name {
		case "type":
			v.Type = hcl.ExprAsKeyword(a.Expr)
			if call, problems := hcl.ExprCall(a.Expr); !problems.HasErrors() {
				v.Type = call.Name
			}
		case "description":
			v.Description, _ = text(value)
		case "default":
			v.Default = &value
		default:
			flag, _ := text(value)
			v.Sensitive = v.Sensitive || flag == "true"
		}
	}
	for _, validation := range content.Blocks {
		if allowed := v.allowedBy(attribute(validation.Body, "condition")); allowed != nil {
			v.Allowed = allowed
		}
	}
}

func (v *Variable) allowedBy(condition hcl.Expression) []string {
	call, ok := condition.(*hclsyntax.FunctionCallExpr)
	if !ok || call.Name != "contains" || len(call.Args) != 2 {
		return nil
	}
	subject, problems := hcl.AbsTraversalForExpr(call.Args[1])
	if problems.HasErrors() || len(subject) != 2 || subject.RootName() != "var" {
		return nil
	}
	if step, _ := subject[1].(hcl.TraverseAttr); step.Name != v.Name {
		return nil
	}
	allowed, _ := texts(constant(call.Args[0]))
	return allowed
}

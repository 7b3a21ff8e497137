package module

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// attribute returns an attribute's expression, or nil if it is not set.
func attribute(body hcl.Body, name string) hcl.Expression {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
	if a := content.Attributes[name]; a != nil {
		return a.Expr
	}
	return nil
}

// constant returns an unknown value for an expression that is missing or reads something.
func constant(expression hcl.Expression) cty.Value {
	if expression != nil {
		if value, problems := expression.Value(nil); !problems.HasErrors() {
			return value
		}
	}
	return cty.DynamicVal
}

// text converts a known string, number or bool to a string.
func text(value cty.Value) (string, bool) {
	value, err := convert.Convert(value, cty.String)
	if err != nil || !value.IsKnown() || value.IsNull() {
		return "", false
	}
	return value.AsString(), true
}

func texts(list cty.Value) ([]string, bool) {
	if !list.IsKnown() || list.IsNull() || !list.Type().IsTupleType() && !list.Type().IsListType() {
		return nil, false
	}
	var all []string
	for _, item := range list.AsValueSlice() {
		one, ok := text(item)
		if !ok {
			return nil, false
		}
		all = append(all, one)
	}
	return all, true
}

// members takes an object or map whose keys are known, though its values may not be.
func members(value cty.Value) (map[string]cty.Value, bool) {
	if !value.IsKnown() || value.IsNull() || !value.Type().IsObjectType() && !value.Type().IsMapType() {
		return nil, false
	}
	return value.AsValueMap(), true
}

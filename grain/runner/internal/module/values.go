package module

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/torq-env/torq/grain"
)

// Values gives each input the type of its variable, for a JSON variables file. It also lists the
// inputs for which the module has no variable.
func (m Module) Values(inputs map[string]grain.Value) (values map[string]json.RawMessage, undeclared []string, err error) {
	values = map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		variable, declared := m.Variables[name]
		if !declared {
			undeclared = append(undeclared, name)
			continue
		}
		value, ok := variable.convert(inputs[name])
		if !ok {
			return nil, nil, fmt.Errorf("the input %s is text, but the module's variable is of type %s; "+
				`give it a YAML list or map, or JSON such as ["a"] or {"a": 1}`, name, variable.Type)
		}
		values[name] = value
	}
	return values, undeclared, nil
}

func (v Variable) convert(input grain.Value) (json.RawMessage, bool) {
	isText := bytes.HasPrefix(input.JSON, []byte(`"`))
	text, untyped := []byte(input.Text()), v.Type == "" || v.Type == "any"
	switch {
	case string(input.JSON) == "null":
		return input.JSON, true
	case v.Type == "string":
		// As a JSON number, 1.10 would arrive as "1.1".
		quoted, err := json.Marshal(string(text))
		return quoted, err == nil
	case !isText || v.Type == "number" || v.Type == "bool":
		// Terraform converts text to these itself.
		return input.JSON, true
	case untyped && input.Verbatim:
		return input.JSON, true
	case isJSONCollection(text):
		return text, true
	case untyped:
		return input.JSON, true
	default:
		return parseLiteral(text)
	}
}

func isJSONCollection(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 0 && (text[0] == '[' || text[0] == '{') && json.Valid(text)
}

// parseLiteral reads a collection as it would be written in a tfvars file.
func parseLiteral(text []byte) (json.RawMessage, bool) {
	expression, diagnostics := hclsyntax.ParseExpression(text, "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, false
	}
	value, diagnostics := expression.Value(nil)
	if diagnostics.HasErrors() || value.IsNull() || value.Type().IsPrimitiveType() {
		return nil, false
	}
	encoded, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	return encoded, err == nil
}

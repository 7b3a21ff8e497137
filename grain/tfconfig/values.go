package tfconfig

import (
	"bytes"
	"encoding/json"
	"errors"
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
	case !isText, untyped && input.Verbatim, v.Type == "number", v.Type == "bool":
		// Terraform converts text to a number or a bool itself.
		return input.JSON, true
	case isJSONCollection(text):
		return text, true
	case untyped:
		return input.JSON, true
	}
	return parseLiteral(text)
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
	value := Constant(expression)
	if !value.IsKnown() || value.IsNull() || value.Type().IsPrimitiveType() {
		return nil, false
	}
	encoded, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	return encoded, err == nil
}

// IsJSON reports whether a file of variables or backend settings is JSON. HCL never begins with a brace.
func IsJSON(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) }

// ReadSettings reads a file of variables or of backend settings. Its error never quotes the text,
// which may hold secrets.
func ReadSettings(text []byte) (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	if IsJSON(text) {
		err := json.Unmarshal(text, &values)
		if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) {
			return nil, fmt.Errorf("line %d: it is not valid JSON", 1+bytes.Count(text[:syntax.Offset], []byte("\n")))
		}
		return values, err
	}
	file, diagnostics := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, firstMistake(diagnostics)
	}
	return values, readBody(file.Body.(*hclsyntax.Body), values)
}

// readBody reads a nested block, which some backends have, as an object.
func readBody(body *hclsyntax.Body, values map[string]json.RawMessage) (err error) {
	for name, attribute := range body.Attributes {
		value, diagnostics := attribute.Expr.Value(nil)
		if diagnostics.HasErrors() {
			return firstMistake(diagnostics)
		}
		if values[name], err = (ctyjson.SimpleJSONValue{Value: value}).MarshalJSON(); err != nil {
			return fmt.Errorf("line %d: the value of %s has no JSON form", attribute.SrcRange.Start.Line, name)
		}
	}
	for _, block := range body.Blocks {
		inner := map[string]json.RawMessage{}
		if err := readBody(block.Body, inner); err != nil {
			return err
		}
		if values[block.Type], err = json.Marshal(inner); err != nil {
			return err
		}
	}
	return nil
}

func firstMistake(diagnostics hcl.Diagnostics) error {
	first, line := diagnostics[0], 1
	if first.Subject != nil {
		line = first.Subject.Start.Line
	}
	return fmt.Errorf(`line %d: %s; write name = "value", with no references or functions`, line, first.Summary)
}

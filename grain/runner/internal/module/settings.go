package module

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// IsJSON tells the two syntaxes of a file of settings apart: HCL never begins with a brace.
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

// readBody takes a block, which some backends have, for an object.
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

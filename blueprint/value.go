package blueprint

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

// value is a YAML value whose scalars may be templates. It is a constant, a text, or a list or map.
type value struct {
	at       Position
	constant json.RawMessage
	text     *text
	kind     document.Kind
	keys     []*text // of a map
	items    []*value
}

// value reads a grain's input or an output, where a lone scalar is the text that was typed.
func (p *parser) value(n *document.Node) *value {
	if n.Kind == document.Scalar && !n.IsNull() {
		return &value{at: p.position(n.Place), text: p.text(n)}
	}
	return p.nestedValue(n)
}

func (p *parser) nestedValue(n *document.Node) *value {
	v := &value{at: p.position(n.Place), kind: n.Kind}
	for _, item := range n.Items {
		v.items = append(v.items, p.nestedValue(item))
	}
	for _, pair := range n.Pairs {
		v.keys, v.items = append(v.keys, p.text(pair.Key)), append(v.items, p.nestedValue(pair.Value))
	}
	if n.Kind == document.Scalar {
		if v.constant = typedScalar(n); v.constant == nil {
			v.text = p.text(n)
		}
	}
	return v
}

// Terraform prints these back as they were typed, which is not so for 007, 1.10, 1e3 or -0.
var losslessNumber = regexp.MustCompile(`^(?:0|-?[1-9]\d*|-?(?:0|[1-9]\d*)\.\d*[1-9])$`)

// typedScalar returns a scalar of a list or map as null, a bool or a number, where that loses nothing.
func typedScalar(n *document.Node) json.RawMessage {
	switch {
	case n.IsNull():
		return json.RawMessage("null")
	case n.Plain && (n.Text == "true" || n.Text == "false" || losslessNumber.MatchString(n.Text)):
		return json.RawMessage(n.Text)
	}
	return nil
}

// nestedJSON converts a list or map in which nothing is a template.
func nestedJSON(n *document.Node) json.RawMessage {
	var members [][]byte
	for _, item := range n.Items {
		members = append(members, nestedJSON(item))
	}
	for _, pair := range n.Pairs {
		members = append(members, member(pair.Key.Text, nestedJSON(pair.Value)))
	}
	if n.Kind != document.Scalar {
		return enclose(n.Kind, members)
	}
	if typed := typedScalar(n); typed != nil {
		return typed
	}
	return template.Quote(n.Text)
}

func member(key string, value json.RawMessage) []byte {
	return append(append(template.Quote(key), ':'), value...)
}

func enclose(kind document.Kind, members [][]byte) json.RawMessage {
	brackets := "[]"
	if kind == document.Map {
		brackets = "{}"
	}
	return append(append([]byte{brackets[0]}, bytes.Join(members, []byte(","))...), brackets[1])
}

func isNull(value json.RawMessage) bool { return strings.TrimSpace(string(value)) == "null" }

// textOf returns a string's content, nothing for null, and any other JSON as it is.
func textOf(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func asText(v Value) Value {
	return Value{JSON: template.Quote(textOf(v.JSON)), Sensitive: v.Sensitive}
}

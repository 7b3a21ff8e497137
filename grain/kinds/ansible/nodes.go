package ansible

import (
	"encoding/json"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
)

// HasTemplate reports whether Jinja would take a text for more than text.
func HasTemplate(text string) bool {
	return slices.ContainsFunc([]string{"{{", "{%", "{#", "#jinja2"}, func(mark string) bool { return strings.Contains(text, mark) })
}

// constant returns a value as JSON, or nil if an input could not give the playbook just the same value.
func constant(n *yaml.Node) json.RawMessage {
	var value any
	if n == nil || !isPlainData(n) || n.Decode(&value) != nil {
		return nil
	}
	text, _ := json.Marshal(value) // nil for a map whose keys are not strings
	// A blueprint gives a scalar as text, which must be typed as it was.
	if given := (grain.Value{JSON: grain.TextOutput(grain.Value{JSON: text}.Text()).Value}); text == nil ||
		(kind.Typed(given)[0] == '"') != (text[0] == '"') {
		return nil
	}
	return text
}

// isPlainData is false for a template, an encrypted value, an alias, and what Ansible's YAML 1.1 reads in its own way.
func isPlainData(n *yaml.Node) bool {
	if n.Kind != yaml.ScalarNode {
		return n.Kind != yaml.AliasNode && !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !isPlainData(child) })
	}
	switch n.ShortTag() {
	case "!!str":
		return !HasTemplate(n.Value) && (n.Style != 0 || !slices.Contains([]string{"yes", "no", "on", "off"}, strings.ToLower(n.Value)))
	case "!!bool", "!!int":
		return true
	}
	return false
}

// member returns the value of a map's key, or nil.
func member(n *yaml.Node, key string) *yaml.Node {
	if n = resolve(n); n.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].Value == key {
				return resolve(pair[1])
			}
		}
	}
	return nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func textOf(n *yaml.Node) string {
	if n == nil {
		return ""
	}
	return n.Value
}

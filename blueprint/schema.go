package blueprint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/template"
)

// shape is the JSON Schema of a key's value.
type shape struct {
	Schema      string            `json:"$schema,omitempty"`
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Ref         string            `json:"$ref,omitempty"`
	Type        []string          `json:"type,omitempty"`
	Enum        []json.RawMessage `json:"enum,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	AllOf       []*shape          `json:"allOf,omitempty"`
	AnyOf       []*shape          `json:"anyOf,omitempty"`
	Items       *shape            `json:"items,omitempty"`
	Required    []string          `json:"required,omitempty"`
	Properties  map[string]*shape `json:"properties,omitempty"`
	ByPattern   map[string]*shape `json:"patternProperties,omitempty"`
	Others      json.RawMessage   `json:"additionalProperties,omitempty"`
	Definitions map[string]*shape `json:"definitions,omitempty"`
	// Hidden keeps a key out of the completions of editors that use the YAML language server.
	Hidden bool `json:"doNotSuggest,omitempty"`

	sections []*section // those that it refers to
}

var (
	anyShape = &shape{}
	// unreadShape is for a value whose templates, if it has any, are not a blueprint's.
	unreadShape = &shape{}
	// textShape takes any scalar, since each is read as the text that was typed.
	textShape        = &shape{Type: []string{"string", "number", "boolean"}}
	textOrNull       = optional(textShape)
	textOrList       = either(textShape, listOf(textShape))
	boolShape        = either(&shape{Type: []string{"boolean"}}, &shape{Type: []string{"string"}, Pattern: "^(true|True|TRUE|false|False|FALSE)$"})
	pairsShape       = either(mapOf(anyShape), listOf(mapOf(anyShape)))
	specVersionShape = &shape{Enum: append([]json.RawMessage{json.RawMessage("2")}, choice(specVersions...).Enum...)}
)

func choice(values ...string) *shape {
	s := &shape{}
	for _, value := range values {
		s.Enum = append(s.Enum, template.Quote(value))
	}
	return s
}

func either(shapes ...*shape) *shape {
	s := &shape{AnyOf: shapes}
	for _, one := range shapes {
		s.sections = append(s.sections, one.sections...)
	}
	return s
}

func optional(s *shape) *shape {
	return &shape{Type: append(slices.Clone(s.Type), "null")}
}

func templated(s *shape) *shape {
	return either(s, &shape{Type: []string{"string"}, Pattern: `<<|\{\{|\{%`})
}

func listOf(item *shape) *shape {
	return &shape{Type: []string{"array", "null"}, Items: item, sections: item.sections}
}

func mapOf(value *shape) *shape {
	return &shape{Type: []string{"object", "null"}, Others: encodeSchema(value), sections: value.sections}
}

// shape wraps its reference, since draft 7 ignores a description beside one.
func (s *section) shape() *shape {
	return &shape{AllOf: []*shape{{Ref: "#/definitions/" + s.id}}, sections: []*section{s}}
}

// Schema returns a JSON Schema (draft 7) of blueprints, for editors. It has every key that [Parse]
// knows, with a description, and allows no other. Parse checks much that a schema cannot.
func Schema() []byte {
	definitions := map[string]*shape{}
	root := topSection.define(definitions)
	root.Schema, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "torq blueprint", definitions
	root.ByPattern = map[string]*shape{"^x-": {Description: "A place for YAML anchors."}}
	var indented bytes.Buffer
	_ = json.Indent(&indented, encodeSchema(root), "", "  ") // it was just encoded
	return append(indented.Bytes(), '\n')
}

// define returns the section's schema, and adds those of the sections below it to definitions.
func (s *section) define(definitions map[string]*shape) *shape {
	object := &shape{Type: []string{"object", "null"}, Properties: map[string]*shape{}, Others: json.RawMessage("false")}
	for _, k := range s.keys {
		property := *k.shape
		property.Description, property.Hidden = k.description(), k.support != isRead
		object.Properties[k.name] = &property
		for _, name := range k.old {
			old := property
			old.Description, old.Hidden = fmt.Sprintf("Another spelling of %s. %s", k.name, property.Description), true
			object.Properties[name] = &old
		}
		if k.required {
			object.Type, object.Required = []string{"object"}, append(object.Required, k.name)
		}
		for _, below := range k.shape.sections {
			if definitions[below.id] == nil {
				definitions[below.id] = below.define(definitions)
			}
		}
	}
	return object
}

func (k key) description() string {
	switch {
	case k.support == isIgnored:
		return k.about + " It has no effect in torq."
	case k.support != isRead:
		return k.about + " This version of torq does not launch a blueprint that uses it."
	case k.kinds != nil && slices.Contains(inputTypes, k.kinds[0]):
		return k.about + " For inputs of type " + strings.Join(k.kinds, ", ") + "."
	case k.kinds != nil:
		names := slices.DeleteFunc(slices.Clone(k.kinds), func(kind string) bool { return !slices.Contains(grainKinds, kind) })
		return k.about + " For grains of kind " + strings.Join(names, ", ") + "."
	}
	return k.about
}

// encodeSchema leaves the < of a template unescaped.
func encodeSchema(s *shape) json.RawMessage {
	encoded, _ := template.Encode(s) // a shape always encodes
	return encoded
}

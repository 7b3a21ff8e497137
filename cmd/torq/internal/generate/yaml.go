package generate

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

// shortList is the most items that are written on one line.
const shortList = 4

// text returns a string, quoted wherever YAML would read it as something else.
func text(value string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	// The library writes a block that it cannot read back if the text begins with white space.
	if value == "<<" || strings.TrimLeftFunc(value, unicode.IsSpace) != value || strings.ContainsAny(value, "\u0085\u2028\u2029") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// plain returns a number, a bool or null.
func plain(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

func list() *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode} }

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

// entry returns a mapping with one key.
func entry(key string, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{text(key), value}}
}

// add adds a key to a mapping, and returns its value.
func add(to *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	to.Content = append(to.Content, text(key), value)
	return value
}

func addIfAny(to *yaml.Node, key string, value *yaml.Node) {
	if len(value.Content) > 0 {
		add(to, key, value)
	}
}

func flow(n *yaml.Node) *yaml.Node {
	n.Style = yaml.FlowStyle
	return n
}

// valueNode converts what decode returns.
func valueNode(value any) *yaml.Node {
	n := list()
	switch value := value.(type) {
	case nil:
		return plain("null")
	case string:
		return text(value)
	case json.Number:
		return plain(value.String())
	case bool:
		return plain(strconv.FormatBool(value))
	case []any:
		for _, item := range value {
			n.Content = append(n.Content, valueNode(item))
		}
	case map[string]any:
		n = mapping()
		for _, key := range slices.Sorted(maps.Keys(value)) {
			add(n, key, valueNode(value[key]))
		}
	}
	isLong := func(member *yaml.Node) bool { return member.Kind != yaml.ScalarNode || len(member.Value) > 20 }
	if count := len(n.Content); (count <= shortList || n.Kind == yaml.MappingNode && count <= 2*shortList) && !slices.ContainsFunc(n.Content, isLong) {
		flow(n)
	}
	return n
}

// trimLines drops the white space that a heredoc leaves, and that would keep YAML from writing a block.
func trimLines(prose string) string {
	lines := strings.Split(strings.TrimSpace(prose), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRightFunc(line, unicode.IsSpace)
	}
	return strings.Join(lines, "\n")
}

// comment turns any text into a YAML comment, without characters that could end it.
func comment(prose string) string {
	printable := strings.Map(func(r rune) rune {
		if r != '\n' && !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, prose)
	if printable = trimLines(printable); printable == "" {
		return ""
	}
	return trimLines("# " + strings.ReplaceAll(printable, "\n", "\n# "))
}

func encode(n *yaml.Node) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	// A failure leaves text that the parser refuses, and every caller asks the parser.
	_ = encoder.Encode(n)
	return out.Bytes()
}

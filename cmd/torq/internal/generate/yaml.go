package generate

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"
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

// valueNode converts a value that is wholly known.
func valueNode(value cty.Value) *yaml.Node {
	switch {
	case value.IsNull():
		return plain("null")
	case value.Type() == cty.String:
		return text(value.AsString())
	case value.Type() == cty.Number:
		return plain(value.AsBigFloat().Text('f', -1))
	case value.Type() == cty.Bool:
		return plain(strconv.FormatBool(value.True()))
	}
	n, short := list(), value.LengthInt() <= shortList
	if value.Type().IsObjectType() || value.Type().IsMapType() {
		n = mapping()
	}
	for key, item := range value.Elements() {
		if n.Kind == yaml.MappingNode {
			n.Content = append(n.Content, text(key.AsString()))
		}
		member := valueNode(item)
		n.Content, short = append(n.Content, member), short && member.Kind == yaml.ScalarNode && len(member.Value) <= 20
	}
	if short {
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

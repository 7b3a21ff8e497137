package document

import (
	"regexp"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

// Redact returns the file's text, with *** in place of the scalars that are chosen. Their quotes, anchors and lines stay.
// A scalar is verbatim unless escapes or folded lines stand between the file and its text.
func (d *Document) Redact(chosen func(at Place, text string, verbatim bool) bool) string {
	var redacted strings.Builder
	var done int
	var walk func(n *yaml.Node)
	walk = func(n *yaml.Node) {
		for _, child := range n.Content {
			walk(child)
		}
		if n.Kind != yaml.ScalarNode || n.Value == "" {
			return
		}
		start, end := d.span(n)
		raw := d.text[start:end]
		if start >= done && chosen(Place{n.Line, n.Column}, n.Value, raw == n.Value || n.Style&yaml.LiteralStyle != 0) {
			redacted.WriteString(d.text[done:start] + "***" + strings.Repeat("\n", strings.Count(raw, "\n")))
			done = end
		}
	}
	if d.raw != nil {
		walk(d.raw)
	}
	return redacted.String() + d.text[done:]
}

var (
	anchorsAndTags = regexp.MustCompile(`^(?:[&!]\S*\s+(?:#.*\s+)*)*`)
	blockHeader    = regexp.MustCompile(`^.*\s*`)
	doubleQuoted   = regexp.MustCompile(`^(?s:[^"\\]|\\.)*`)
	singleQuoted   = regexp.MustCompile(`^(?:[^']|'')*`)
)

// span finds a scalar's content, of which yaml.v3 tells only where its anchor, tag or quote starts.
func (d *Document) span(n *yaml.Node) (start, end int) {
	past := func(at int, pattern *regexp.Regexp) int { return at + len(pattern.FindString(d.text[at:])) }
	start = past(d.offset(Place{n.Line, n.Column}), anchorsAndTags)
	switch inside := min(start+1, len(d.text)); {
	case n.Style&yaml.DoubleQuotedStyle != 0:
		return inside, past(inside, doubleQuoted)
	case n.Style&yaml.SingleQuotedStyle != 0:
		return inside, past(inside, singleQuoted)
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		start = past(start, blockHeader)
	}
	// Without quotes, only its white space differs from the file's.
	end = start
	for word := range strings.FieldsSeq(n.Value) {
		end = min(len(d.text)-len(strings.TrimLeftFunc(d.text[end:], unicode.IsSpace))+len(word), len(d.text))
	}
	return start, end
}

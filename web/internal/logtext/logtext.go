// Package logtext makes what tools print fit to show. Colours become classes, and every other escape
// sequence and control character is dropped.
package logtext

import (
	"regexp"
	"strings"
	"unicode"
)

// escape also matches a sequence that is cut short. None reaches past its line.
var escape = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]?|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)`)

// Span is a stretch of text in one style.
type Span struct {
	// Class is empty, or some of this package's own words.
	Class, Text string
}

// Painter follows the colours of one stream. The zero value is ready.
type Painter struct{ style style }

// Paint splits the stream's next text by style.
func (p *Painter) Paint(text string) []Span {
	var spans []Span
	var class string
	var open strings.Builder
	flush := func() {
		if open.Len() > 0 {
			spans = append(spans, Span{class, open.String()})
			open.Reset()
		}
	}
	add := func(next, text string) {
		if next != class && text != "" {
			flush()
			class = next
		}
		open.WriteString(printable(text))
	}
	for line := range strings.Lines(text) {
		line = lastDrawn(line)
		if p.style == (style{}) && !strings.Contains(line, "\x1b") {
			add(terraformClass(line), line)
			continue
		}
		from := 0
		for _, at := range escape.FindAllStringIndex(line, -1) {
			add(p.style.class(), line[from:at[0]])
			p.style.apply(line[at[0]:at[1]])
			from = at[1]
		}
		add(p.style.class(), line[from:])
	}
	flush()
	return spans
}

// Plain is the text without colours.
func Plain(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escape.ReplaceAllString(text, "")
	}
	return printable(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"))
}

// lastDrawn is what a progress bar, which returns to the start of its line, would leave on a terminal.
func lastDrawn(line string) string {
	return line[strings.LastIndexByte(strings.TrimRight(line, "\r\n"), '\r')+1:]
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, text)
}

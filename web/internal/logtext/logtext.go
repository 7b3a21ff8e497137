// Package logtext makes what tools print fit to show. Colours become classes, and every other escape
// sequence and control character is dropped.
package logtext

import (
	"regexp"
	"strings"

	"github.com/torq-env/torq/grain/ansitext"
)

// Span is a stretch of text in one style.
type Span struct {
	// Class is empty, or CSS classes that this package chose. It never holds any of the input.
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
		for plain, sequence := range ansitext.Split(line) {
			add(p.style.class(), plain)
			if ansitext.IsStyle(sequence) {
				p.style.apply(sequence)
			}
		}
	}
	flush()
	return spans
}

// Plain is the text without colours.
func Plain(text string) string {
	var kept strings.Builder
	for plain := range ansitext.Split(text) {
		kept.WriteString(plain)
	}
	return printable(strings.ReplaceAll(strings.ReplaceAll(kept.String(), "\r\n", "\n"), "\r", "\n"))
}

// lastDrawn is what a progress bar, which returns to the start of its line, would leave on a terminal.
func lastDrawn(line string) string {
	return line[strings.LastIndexByte(strings.TrimRight(line, "\r\n"), '\r')+1:]
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if ansitext.IsInvisible(r) {
			return -1
		}
		return r
	}, text)
}

// terraformLines colours Terraform's output. Terraform itself runs without colours, since with them it frames and
// underlines its errors, which could split a secret so that masking misses it.
var terraformLines = []struct {
	pattern *regexp.Regexp
	class   string
}{
	{regexp.MustCompile(`^Error: `), "ansi-red ansi-bold"},
	{regexp.MustCompile(`^Warning: `), "ansi-yellow ansi-bold"},
	{regexp.MustCompile(`^(Apply complete!|Destroy complete!|No changes\.|\w+ has been successfully initialized!)`), "ansi-green ansi-bold"},
	{regexp.MustCompile(`^(Plan: \d|  # \S+ (will|must) be )`), "ansi-bold"},
	{regexp.MustCompile(`^(-/\+|\+/-) resource `), "ansi-red"},
	{regexp.MustCompile(`^ {2,}\+ (resource "|\S+ += |\S+ \{)`), "ansi-green"},
	{regexp.MustCompile(`^ {2,}- (resource "|\S+ += |\S+ \{)`), "ansi-red"},
	{regexp.MustCompile(`^ {2,}~ (resource "|\S+ += |\S+ \{)`), "ansi-yellow"},
}

func terraformClass(line string) string {
	for _, known := range terraformLines {
		if known.pattern.MatchString(line) {
			return known.class
		}
	}
	return ""
}

package blueprint

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Position is a place in a file. Lines and columns count from 1, and columns count characters.
type Position struct {
	File         string
	Line, Column int
}

// String returns file:line:column.
func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Severity says whether a Diagnostic makes a blueprint unusable.
type Severity string

// A blueprint with warnings can be launched. One with errors cannot.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Diagnostic is one mistake in a blueprint.
type Diagnostic struct {
	Severity Severity
	Position
	// Message includes any suggestion: unknown grain "vcp"; did you mean "vpc"?
	Message string
	// SourceLine is the line at Position. It is empty where that may hold a sensitive input's default.
	SourceLine string
}

// String returns "file:line:column: message", then the source line and a caret under the column.
// It is safe to print on a terminal.
func (d Diagnostic) String() string {
	label := ""
	if d.Severity == SeverityWarning {
		label = "warning: "
	}
	heading := terminalSafe(d.Position.String() + ": " + label + d.Message)
	if strings.TrimSpace(d.SourceLine) == "" {
		return heading
	}
	line, caret := excerpt([]rune(d.SourceLine), d.Column-1)
	return heading + "\n    " + terminalSafe(line) + "\n    " + strings.Repeat(" ", caret) + "^"
}

// Diagnostics is a list of mistakes, sorted by position.
type Diagnostics []Diagnostic

// HasErrors reports whether any diagnostic has [SeverityError].
func (ds Diagnostics) HasErrors() bool {
	return slices.ContainsFunc(ds, func(d Diagnostic) bool { return d.Severity == SeverityError })
}

// String joins the results of [Diagnostic.String] with newlines.
func (ds Diagnostics) String() string {
	texts := make([]string, len(ds))
	for i, d := range ds {
		texts[i] = d.String()
	}
	return strings.Join(texts, "\n")
}

// excerpt cuts a long line around the caret, and returns where the caret then stands.
func excerpt(line []rune, caret int) (string, int) {
	const width = 120
	caret = min(max(caret, 0), len(line))
	start := max(min(caret-width/2, len(line)-width), 0)
	end := min(start+width, len(line))
	text, caret := string(line[start:end]), caret-start
	if start > 0 {
		text, caret = "..."+text, caret+3
	}
	if end < len(line) {
		text += "..."
	}
	return text, caret
}

// terminalSafe replaces, one for one, the characters that could drive a terminal or reorder its text.
func terminalSafe(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// clip keeps a message readable when it quotes something huge.
func clip(message string) string {
	const keep = 600
	if len(message) <= 2*keep {
		return message
	}
	return strings.ToValidUTF8(message[:keep]+" ... "+message[len(message)-keep:], "")
}

// Package view writes environments, plans and logs for people to read.
//
// Text from a blueprint, a module or a tool passes through Plain, so that it cannot control the terminal. Styles are
// always written; the writer drops those that its stream cannot show.
package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/torq-env/torq/blueprint"
)

var (
	bold   = lipgloss.NewStyle().Bold(true)
	faint  = lipgloss.NewStyle().Faint(true)
	green  = lipgloss.NewStyle().Foreground(lipgloss.Green)
	yellow = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	red    = lipgloss.NewStyle().Foreground(lipgloss.Red)
	cyan   = lipgloss.NewStyle().Foreground(lipgloss.Cyan)
)

// Plain removes escape sequences, and every control character but newline and tab.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, ansi.Strip(text))
}

// Error writes a command's failure.
func Error(w io.Writer, err error) {
	fmt.Fprintln(w, red.Bold(true).Render("Error:"), Plain(err.Error()))
}

// Warning writes something that the user should know of.
func Warning(w io.Writer, text string) { fmt.Fprintln(w, yellow.Render("Warning:"), Plain(text)) }

// Value is a string's content, or any other value's JSON on one line.
func Value(value json.RawMessage) string {
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return text
	}
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil {
		return string(value)
	}
	return htmlEscapes.Replace(compact.String())
}

// htmlEscapes undoes the HTML escaping of encoding/json. The first pair skips an escaped backslash.
var htmlEscapes = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

func heading(w io.Writer, title string) { fmt.Fprintf(w, "\n%s\n", bold.Render(title)) }

func indented(text string) string {
	const indent = "  "
	lines := strings.Split(strings.TrimRight(Plain(text), "\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(indent+line, " ")
	}
	return strings.Join(lines, "\n")
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(Plain(text)), "\n")
	return line
}

// Duration rounds a length of time, more coarsely the longer it is.
func Duration(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		d = d.Round(time.Hour)
	case d >= 10*time.Minute:
		d = d.Round(time.Minute)
	default:
		d = max(d.Round(time.Second), time.Second)
	}
	return blueprint.FormatDuration(d)
}

// Time is a time on this machine's clock, and how far off it is.
func Time(t, now time.Time) string {
	clock := t.Local().Format("2006-01-02 15:04:05 MST")
	if t.After(now) {
		return fmt.Sprintf("%s (in %s)", clock, Duration(t.Sub(now)))
	}
	return fmt.Sprintf("%s (%s ago)", clock, Duration(now.Sub(t)))
}

var bareWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote quotes a name for a command that the user may paste.
func Quote(name string) string {
	if bareWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(Plain(name), "'", `'\''`) + "'"
}

// Count is a number with its noun.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

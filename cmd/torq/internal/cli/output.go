package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// screen drops the styles that a stream cannot show, and knows its width.
func screen(file *os.File) io.Writer {
	// Any value of NO_COLOR counts, but the libraries that draw text and questions read it as a boolean.
	if os.Getenv("NO_COLOR") != "" {
		_ = os.Setenv("NO_COLOR", "1")
	}
	return view.Screen{Writer: colorprofile.NewWriter(file, os.Environ()), Width: func() int {
		width, _, _ := term.GetSize(int(file.Fd()))
		return width
	}}
}

// format is the value of --output.
type format string

const (
	FormatText format = "text"
	FormatJSON format = "json"
)

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return "FORMAT" }

func (f *format) Set(text string) error {
	if *f = format(text); *f != FormatText && *f != FormatJSON {
		return errors.New("use text or json")
	}
	return nil
}

// Show prints a command's result: the value as JSON, or whatever text writes.
func Show[T any](a *App, value T, text func(io.Writer)) error {
	if a.Output == FormatJSON {
		return PrintJSON(a, value)
	}
	text(a.Stdout)
	return nil
}

func PrintJSON[T any](a *App, value T) error {
	a.printed = true
	var text bytes.Buffer
	if err := encodeJSON(&text, "", value); err != nil {
		return err
	}
	return a.flushJSON(&text)
}

// jsonBufferSize is how much of a list is held back. Until then, a failure still leaves stdout to its error.
const jsonBufferSize = 1 << 20

// PrintJSONList prints what printJSON would of the items that each adds, without holding them all.
func PrintJSONList[T any](a *App, each func(add func(T) error) error) error {
	return encodeJSONList(a.flushJSON, each)
}

func encodeJSONList[T any](flush func(*bytes.Buffer) error, each func(add func(T) error) error) error {
	var text bytes.Buffer
	before, end := "[\n  ", "[]\n"
	err := each(func(item T) error {
		text.WriteString(before)
		before, end = ",\n  ", "\n]\n"
		if err := encodeJSON(&text, "  ", item); err != nil {
			return err
		}
		if text.Truncate(text.Len() - len("\n")); text.Len() < jsonBufferSize {
			return nil
		}
		return flush(&text)
	})
	if err != nil {
		return err
	}
	text.WriteString(end)
	return flush(&text)
}

func encodeJSON[T any](text *bytes.Buffer, margin string, value T) error {
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin, "  ")
	return encoder.Encode(value)
}

func (a *App) flushJSON(text *bytes.Buffer) error {
	defer text.Reset()
	a.printed = true
	printed := text.Bytes()
	if term.IsTerminal(int(os.Stdout.Fd())) {
		printed = escapeForTerminal(printed)
	}
	_, err := os.Stdout.Write(printed)
	return err
}

// escapeForTerminal escapes the characters that JSON allows in a string, but that steer a terminal or reorder its text.
func escapeForTerminal(text []byte) (escaped []byte) {
	// A byte that is not UTF-8 becomes U+FFFD, as it would for a reader of the JSON.
	for _, r := range string(text) {
		if r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

func IsTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// OneLine fits text into a table's cell.
func OneLine(text string) string {
	const longest = 60
	line := []rune(view.Plain(strings.Join(strings.Fields(text), " ")))
	if len(line) > longest {
		return string(line[:longest-1]) + "…"
	}
	return string(line)
}

package cli

import (
	"bytes"
	"context"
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

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// screen wraps a stream, to drop the styles that it cannot show and to tell its width.
func screen(file *os.File) view.Screen {
	// Any value of NO_COLOR counts, but the libraries that draw text and questions read it as a boolean.
	if os.Getenv("NO_COLOR") != "" {
		_ = os.Setenv("NO_COLOR", "1")
	}
	return view.Screen{Writer: colorprofile.NewWriter(file, os.Environ()), Width: func() int {
		width, _, _ := term.GetSize(int(file.Fd()))
		return width
	}}
}

type format string

// The values of --output.
const (
	FormatText format = "text"
	FormatJSON format = "json"
)

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return "FORMAT" }

func (f *format) Set(text string) error {
	*f = format(text)
	if *f != FormatText && *f != FormatJSON {
		return errors.New("use text or json")
	}
	return nil
}

// Show prints a command's result: the value as JSON, or whatever text writes.
func (a *App) Show(value any, text func(io.Writer)) error {
	if a.Output == FormatJSON {
		return a.PrintJSON(value)
	}
	text(a.Stdout)
	return nil
}

// ShowList is Show with one line of text for an empty list.
func ShowList[T any](a *App, items []T, empty string, text func(io.Writer, []T)) error {
	if len(items) == 0 {
		return a.Show(items, func(w io.Writer) { fmt.Fprintln(w, empty) })
	}
	return a.Show(items, func(w io.Writer) { text(w, items) })
}

// List is the action of a `list` command that makes one call, such as (*client.Client).Users.
func List[T any](a *App, fetch func(*client.Client, context.Context) ([]T, error), empty string, text func(io.Writer, []T)) Action {
	return func(ctx context.Context, _ []string) error {
		items, err := fetch(a.API, ctx)
		if err != nil {
			return err
		}
		return ShowList(a, items, empty, text)
	}
}

// ShowRemoved is the result of a `remove` command.
func (a *App) ShowRemoved(name, format string, args ...any) error {
	return a.Show(map[string]string{"removed": name}, func(w io.Writer) { fmt.Fprintf(w, format+"\n", args...) })
}

// Notef prints on stderr, where it does not mix with the result.
func (a *App) Notef(format string, args ...any) { fmt.Fprintf(a.Stderr, format, args...) }

// Warn prints a warning on stderr.
func (a *App) Warn(text string) { view.Warning(a.Stderr, text) }

// PrintJSON prints a value on stdout, whatever --output says.
func (a *App) PrintJSON(value any) error {
	a.printedJSON = true
	var text bytes.Buffer
	if err := encodeJSON(&text, "", value); err != nil {
		return err
	}
	return a.flushJSON(&text)
}

// jsonBufferSize is how much of a list is buffered. A failure before that prints only its error on stdout.
const jsonBufferSize = 1 << 20

// PrintJSONList prints the items that each adds as a JSON array, without holding them all in memory.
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
		text.Truncate(text.Len() - len("\n"))
		if text.Len() < jsonBufferSize {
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

func encodeJSON(text *bytes.Buffer, indent string, value any) error {
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, "  ")
	return encoder.Encode(value)
}

func (a *App) flushJSON(text *bytes.Buffer) error {
	defer text.Reset()
	a.printedJSON = true
	printed := text.Bytes()
	if term.IsTerminal(int(a.rawStdout.Fd())) {
		printed = escapeForTerminal(printed)
	}
	_, err := a.rawStdout.Write(printed)
	return err
}

// escapeForTerminal escapes the characters that JSON allows in a string, but that control a terminal or reorder its text.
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

// IsTerminal reports whether a file is a terminal that can be drawn on.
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

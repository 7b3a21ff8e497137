package cli

import (
	"bufio"
	tea "charm.land/bubbletea/v2"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"charm.land/huh/v2"
	"golang.org/x/sys/unix"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// CanAsk is true if somebody sees the questions and can answer them.
func CanAsk() bool { return IsTerminal(os.Stdin) && IsTerminal(os.Stderr) }

// prompt asks for one line on the terminal.
func prompt(ctx context.Context, title string, echo huh.EchoMode) (answer string, err error) {
	field := huh.NewInput().Title(title).EchoMode(echo).Value(&answer)
	err = NewForm(field).WithShowHelp(false).RunWithContext(ctx)
	if errors.Is(err, huh.ErrUserAborted) {
		err = Exit(ExitInterrupted, errors.New("interrupted; nothing was changed"))
	}
	return RestoreNewlines(answer), err
}

// maxAnswers is far more than any password or token needs.
const maxAnswers = 64 << 10

// AnswerReader asks on a terminal, and elsewhere takes each answer from the next line of stdin.
type AnswerReader struct{ lines *bufio.Scanner }

// NewAnswerReader reads from stdin.
func NewAnswerReader() AnswerReader {
	return AnswerReader{bufio.NewScanner(io.LimitReader(os.Stdin, maxAnswers))}
}

func (r AnswerReader) Ask(ctx context.Context, title string, echo huh.EchoMode) (string, error) {
	if CanAsk() {
		return prompt(ctx, title, echo)
	}
	scanned := make(chan bool, 1)
	go func() { scanned <- r.lines.Scan() }()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case ok := <-scanned:
		if !ok || r.lines.Text() == "" {
			return "", Usagef("the %s is missing; give it as a line on stdin, or use a terminal", strings.ToLower(title))
		}
		return r.lines.Text(), nil
	}
}

// NewPassword asks for a password, and on a terminal asks for it again.
func (r AnswerReader) NewPassword(ctx context.Context) (string, error) {
	password, err := r.Ask(ctx, "New password", huh.EchoModePassword)
	if err != nil || !CanAsk() {
		return password, err
	}
	again, err := r.Ask(ctx, "The same again", huh.EchoModePassword)
	if err == nil && again != password {
		err = Usagef("the two passwords differ; nothing was changed")
	}
	return password, err
}

// ValueOrStdin returns an argument, or for - what is typed or piped in, less its last line end.
func ValueOrStdin(ctx context.Context, name, value string) (_ string, err error) {
	if value == "-" {
		if value, err = stdinValue(ctx, name); err != nil {
			return "", err
		} else if value == "" {
			// Most likely the command before the pipe failed, and nobody means to blank a secret.
			return "", Usagef("stdin gave no value for %s; nothing was changed", view.Quote(name))
		}
	}
	if !utf8.ValidString(value) {
		return "", Usagef("the value of %s is not UTF-8 text; encode it, for instance in base64", view.Quote(name))
	}
	return value, nil
}

func stdinValue(ctx context.Context, name string) (string, error) {
	if !CanAsk() {
		text, err := io.ReadAll(io.LimitReader(os.Stdin, MaxRequest))
		return blueprint.TrimLineEnd(string(text)), err
	}
	return prompt(ctx, view.Plain(name), huh.EchoModePassword)
}

// DiscardTyped drops what was typed ahead, so that it cannot answer a question that nobody has read.
func DiscardTyped() {
	for buffer := make([]byte, 1024); lineIsTyped(0); {
		if n, _ := os.Stdin.Read(buffer); n == 0 {
			return
		}
	}
}

// ReadLine returns an answer in lower case. It polls, since a blocked read would swallow the answer to a later question.
func ReadLine(ctx context.Context) (line string, ok bool) {
	for !lineIsTyped(100) {
		if ctx.Err() != nil {
			return "", false
		}
	}
	buffer := make([]byte, 4096)
	n, _ := os.Stdin.Read(buffer)
	return strings.ToLower(strings.TrimSpace(string(buffer[:n]))), n > 0
}

func lineIsTyped(waitMillis int) bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, waitMillis)
	return err == nil && ready > 0
}

// Confirm fails unless the person at the terminal says yes.
func (a *App) Confirm(ctx context.Context) error {
	DiscardTyped()
	fmt.Fprint(a.Stderr, "Go on? [y/N]: ")
	if answer, _ := ReadLine(ctx); answer != "y" && answer != "yes" {
		return errors.Join(ctx.Err(), errors.New("nothing was changed"))
	}
	return nil
}

// newlineMark stands for a newline in a one-line field, which would turn it into a space and spoil a pasted key.
const newlineMark = "\u2424"

// NewForm asks on the terminal. Pass each answer that is text through RestoreNewlines.
func NewForm(fields ...huh.Field) *huh.Form {
	markNewlines := strings.NewReplacer("\r\n", newlineMark, "\r", newlineMark, "\n", newlineMark)
	keepLines := tea.WithFilter(func(_ tea.Model, message tea.Msg) tea.Msg {
		if pasted, is := message.(tea.PasteMsg); is {
			return tea.PasteMsg{Content: markNewlines.Replace(pasted.Content)}
		}
		return message
	})
	return huh.NewForm(huh.NewGroup(fields...)).WithProgramOptions(keepLines).WithOutput(os.Stderr)
}

// RestoreNewlines undoes what a form did to pasted text.
func RestoreNewlines(answer string) string {
	return blueprint.TrimLineEnd(strings.ReplaceAll(answer, newlineMark, "\n"))
}

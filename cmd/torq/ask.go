package main

import (
	"bufio"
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

// canAsk is true if somebody sees the questions and can answer them.
func canAsk() bool { return isTerminal(os.Stdin) && isTerminal(os.Stderr) }

// prompt asks for one line on the terminal.
func prompt(ctx context.Context, title string, echo huh.EchoMode) (answer string, err error) {
	field := huh.NewInput().Title(title).EchoMode(echo).Value(&answer)
	err = newForm(field).WithShowHelp(false).RunWithContext(ctx)
	if errors.Is(err, huh.ErrUserAborted) {
		err = &exitError{exitInterrupted, errors.New("interrupted; nothing was changed")}
	}
	return withLines(answer), err
}

// maxAnswers is far more than any password or token needs.
const maxAnswers = 64 << 10

// answerReader asks on a terminal, and elsewhere takes each answer from the next line of stdin.
type answerReader struct{ lines *bufio.Scanner }

func newAnswerReader() answerReader {
	return answerReader{bufio.NewScanner(io.LimitReader(os.Stdin, maxAnswers))}
}

func (r answerReader) ask(ctx context.Context, title string, echo huh.EchoMode) (string, error) {
	if canAsk() {
		return prompt(ctx, title, echo)
	}
	scanned := make(chan bool, 1)
	go func() { scanned <- r.lines.Scan() }()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case ok := <-scanned:
		if !ok || r.lines.Text() == "" {
			return "", usage(fmt.Errorf("the %s is missing; give it as a line on stdin, or use a terminal", strings.ToLower(title)))
		}
		return r.lines.Text(), nil
	}
}

// newPassword has somebody who types it do so twice.
func (r answerReader) newPassword(ctx context.Context) (string, error) {
	password, err := r.ask(ctx, "New password", huh.EchoModePassword)
	if err != nil || !canAsk() {
		return password, err
	}
	again, err := r.ask(ctx, "The same again", huh.EchoModePassword)
	if err == nil && again != password {
		err = usage(errors.New("the two passwords differ; nothing was changed"))
	}
	return password, err
}

// valueOrStdin returns an argument, or for - what is typed or piped in, less its last line end.
func valueOrStdin(ctx context.Context, name, value string) (_ string, err error) {
	if value == "-" {
		if value, err = stdinValue(ctx, name); err != nil {
			return "", err
		} else if value == "" {
			// More likely a command before the pipe that failed, than a wish to blank a secret.
			return "", usage(fmt.Errorf("stdin gave no value for %s; nothing was changed", view.Word(name)))
		}
	}
	if !utf8.ValidString(value) {
		return "", usage(fmt.Errorf("the value of %s is not UTF-8 text; encode it, for instance in base64", view.Word(name)))
	}
	return value, nil
}

func stdinValue(ctx context.Context, name string) (string, error) {
	if !canAsk() {
		text, err := io.ReadAll(io.LimitReader(os.Stdin, maxInputsFile))
		return blueprint.TrimLineEnd(string(text)), err
	}
	return prompt(ctx, view.Plain(name), huh.EchoModePassword)
}

// discardTyped drops the lines that were typed before the plan could be read.
func discardTyped() {
	for buffer := make([]byte, 1024); lineIsTyped(0); {
		if n, _ := os.Stdin.Read(buffer); n == 0 {
			return
		}
	}
}

// readLine polls, since a blocked read would go on to swallow the answer to a later question.
func readLine(ctx context.Context) (line string, ok bool) {
	for !lineIsTyped(int(frameEvery.Milliseconds())) {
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

// confirm fails unless the person at the terminal says yes.
func (a *app) confirm(ctx context.Context) error {
	discardTyped()
	fmt.Fprint(a.stderr, "Go on? [y/N]: ")
	if answer, _ := readLine(ctx); answer != "y" && answer != "yes" {
		return errors.Join(ctx.Err(), errors.New("nothing was changed"))
	}
	return nil
}

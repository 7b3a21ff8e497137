package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"charm.land/huh/v2"
)

// maxAnswers is far more than any password or token needs.
const maxAnswers = 64 << 10

// answerReader asks on a terminal, and elsewhere takes each answer from the next line of stdin.
type answerReader struct{ lines *bufio.Scanner }

func newAnswerReader() answerReader {
	return answerReader{bufio.NewScanner(io.LimitReader(os.Stdin, maxAnswers))}
}

func (r answerReader) ask(ctx context.Context, title string, echo huh.EchoMode) (answer string, err error) {
	if canAsk() {
		field := huh.NewInput().Title(title).EchoMode(echo).Value(&answer)
		if err = huh.NewForm(huh.NewGroup(field)).WithShowHelp(false).WithOutput(os.Stderr).RunWithContext(ctx); errors.Is(err, huh.ErrUserAborted) {
			err = &exitError{exitInterrupted, errors.New("interrupted")}
		}
		return answer, err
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

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"charm.land/huh/v2"

	"github.com/torq-env/torq/cmd/torq/internal/view"
)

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

func stdinValue(ctx context.Context, name string) (value string, err error) {
	if !canAsk() {
		text, err := io.ReadAll(io.LimitReader(os.Stdin, maxInputsFile))
		return strings.TrimSuffix(strings.TrimSuffix(string(text), "\n"), "\r"), err
	}
	field := huh.NewInput().Title(view.Plain(name)).EchoMode(huh.EchoModePassword).Value(&value)
	err = huh.NewForm(huh.NewGroup(field)).WithOutput(os.Stderr).RunWithContext(ctx)
	if errors.Is(err, huh.ErrUserAborted) {
		err = &exitError{exitInterrupted, errors.New("interrupted; nothing was changed")}
	}
	return value, err
}

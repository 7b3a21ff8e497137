package cli

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/torq-env/torq/api/client"
)

// Exit statuses are part of the contract with scripts.
const (
	ExitFailed      = 1
	ExitUsage       = 2
	ExitTimeout     = 3
	ExitDrift       = 4
	ExitInterrupted = 130
)

type exitError struct {
	status int
	err    error
}

func (e *exitError) Unwrap() error { return e.err }

func (e *exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

// Exit gives an error its exit status. Pass nil if the command has already printed why it fails.
func Exit(status int, err error) error { return &exitError{status, err} }

// Usage marks a mistake in the command line, a blueprint or an input.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return Exit(ExitUsage, err)
}

// Usagef is Usage of a new error.
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }

// ExitStatus is the status with which an error ends the process.
func ExitStatus(err error) int {
	var exited *exitError
	switch {
	case errors.As(err, &exited):
		return exited.status
	case HasStatus(err, http.StatusBadRequest), HasStatus(err, http.StatusRequestEntityTooLarge):
		return ExitUsage
	}
	return ExitFailed
}

// HasStatus reports whether the server answered with this HTTP status.
func HasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Status == status
}

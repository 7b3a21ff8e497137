package engine

import (
	"errors"
	"fmt"

	"github.com/torq-env/torq/grain"
)

// The errors that are the caller's to mend match one of these. Their text says how.
var (
	ErrNotFound = errors.New("not found")
	// ErrInvalid is a bad blueprint, input or request.
	ErrInvalid = errors.New("invalid")
	// ErrRefused is a request that does not fit the environment's state.
	ErrRefused  = errors.New("refused")
	ErrTooLarge = errors.New("too large")
)

type callerError struct {
	kind error
	text string
}

func (e *callerError) Error() string { return e.text }
func (e *callerError) Unwrap() error { return e.kind }

func failure(kind error, format string, args ...any) error {
	return &callerError{kind, fmt.Sprintf(format, args...)}
}

// forCaller gives the lifecycle's refusals their kind.
func forCaller(err error) error {
	if refusal := (*grain.Refusal)(nil); errors.As(err, &refusal) {
		return failure(ErrRefused, "%s", refusal.Reason)
	}
	return err
}

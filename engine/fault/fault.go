// Package fault has the errors that a caller can mend. Each matches one of the Err values, by which package api/status
// chooses an HTTP status, and its text says what to do.
package fault

import (
	"errors"
	"fmt"

	"github.com/torq-env/torq/grain"
)

// An error that the caller can mend matches one of these, and its text says how.
var (
	// ErrNotFound is a name or an id that stands for nothing.
	ErrNotFound = errors.New("not found")
	// ErrInvalid is a bad blueprint, input or request.
	ErrInvalid = errors.New("invalid")
	// ErrRefused is a request that does not fit the present state.
	ErrRefused = errors.New("refused")
	// ErrStale is an edit that was made from an older version than the present one.
	ErrStale = errors.New("stale")
	// ErrTooLarge is an upload that is past its limit.
	ErrTooLarge = errors.New("too large")
	// ErrUnknownCaller is a token or a password that is no good, and ErrForbidden too low a role.
	ErrUnknownCaller = errors.New("unknown caller")
	ErrForbidden     = errors.New("forbidden")
	// ErrTooManyFailures is a sign-in that was refused before its password was checked.
	ErrTooManyFailures = errors.New("too many failures")
)

type Error struct {
	Kind error
	Text string
	// Field names the part of the request that is to blame, if one is.
	Field string
}

func (e *Error) Error() string { return e.Text }
func (e *Error) Unwrap() error { return e.Kind }

func New(kind error, format string, args ...any) error {
	return &Error{Kind: kind, Text: fmt.Sprintf(format, args...)}
}

func Field(field, format string, args ...any) error {
	return &Error{ErrInvalid, fmt.Sprintf(format, args...), field}
}

// InField makes an error, if there is one, a mistake in a field.
func InField(field string, err error) error {
	if err == nil {
		return nil
	}
	return Field(field, "%v", err)
}

// FieldError is a mistake in one field of a request, such as duration or inputs.size.
type FieldError struct{ Field, Detail string }

// FieldErrors lists the mistakes in fields that an error holds.
func FieldErrors(err error) []FieldError {
	var fields []FieldError
	for _, leaf := range Flatten(err) {
		if mistake := (*Error)(nil); errors.As(leaf, &mistake) && mistake.Field != "" {
			fields = append(fields, FieldError{mistake.Field, mistake.Text})
		}
	}
	return fields
}

// Flatten undoes errors.Join.
func Flatten(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if err == nil {
		return nil
	} else if !ok {
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, Flatten(part)...)
	}
	return all
}

// FromRefusal gives the lifecycle's refusals their kind.
func FromRefusal(err error) error {
	if refusal := (*grain.Refusal)(nil); errors.As(err, &refusal) {
		return New(ErrRefused, "%s", refusal.Reason)
	}
	return err
}

// Package fault has the errors that a caller can correct. Each matches one of the Err values, by which package
// api/status chooses an HTTP status, and its text says what to do.
package fault

import (
	"errors"
	"fmt"

	"github.com/torq-env/torq/grain"
)

// The kinds of error.
var (
	// ErrNotFound is an unknown name or id.
	ErrNotFound = errors.New("not found")
	// ErrInvalid is a bad blueprint, input or request.
	ErrInvalid = errors.New("invalid")
	// ErrRefused is a request that does not fit the present state.
	ErrRefused = errors.New("refused")
	// ErrStale is an edit that was made from an older version than the present one.
	ErrStale = errors.New("stale")
	// ErrTooLarge is an upload that is past its limit.
	ErrTooLarge = errors.New("too large")
	// ErrUnknownCaller is a wrong token or password, and ErrForbidden is too low a role.
	ErrUnknownCaller = errors.New("unknown caller")
	ErrForbidden     = errors.New("forbidden")
	// ErrTooManyFailures is a sign-in that was refused before its password was checked.
	ErrTooManyFailures = errors.New("too many failures")
)

// Error is an error of one of the kinds above.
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

// Field returns an ErrInvalid that blames one field of the request.
func Field(field, format string, args ...any) error {
	return &Error{ErrInvalid, fmt.Sprintf(format, args...), field}
}

// Taken returns an ErrRefused that blames a field whose value is in use.
func Taken(field, format string, args ...any) error {
	return &Error{ErrRefused, fmt.Sprintf(format, args...), field}
}

// InField turns err into a Field error. It returns nil for nil.
func InField(field string, err error) error {
	if err == nil {
		return nil
	}
	return Field(field, "%v", err)
}

// FieldError is an error in one field of a request, such as duration or inputs.size.
type FieldError struct{ Field, Detail string }

func FieldErrors(err error) []FieldError {
	var fields []FieldError
	for _, leaf := range Flatten(err) {
		if known, ok := errors.AsType[*Error](leaf); ok && known.Field != "" {
			fields = append(fields, FieldError{known.Field, known.Text})
		}
	}
	return fields
}

// Flatten undoes errors.Join.
func Flatten(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, Flatten(part)...)
	}
	return all
}

// FromRefusal turns a *grain.Refusal into an ErrRefused, and leaves any other error alone.
func FromRefusal(err error) error {
	if refusal, ok := errors.AsType[*grain.Refusal](err); ok {
		return New(ErrRefused, "%s", refusal.Reason)
	}
	return err
}

package engine

import (
	"errors"
	"fmt"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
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
)

// ErrUnavailable is an outage of the database. Only the server's operator can mend it, and it may pass by itself.
var ErrUnavailable = store.ErrUnavailable

// DescribeUnavailable words an ErrUnavailable for callers. It names a full disk, since the server's log may have no room to.
func DescribeUnavailable(err error) string {
	for _, known := range []error{store.ErrFull, store.ErrDamaged} {
		if errors.Is(err, known) {
			return known.Error()
		}
	}
	return "the server's database is away; try again, and see the server's log if it lasts"
}

type callerError struct {
	kind error
	text string
	// field names the part of the request that is to blame, if one is.
	field string
}

func (e *callerError) Error() string { return e.text }
func (e *callerError) Unwrap() error { return e.kind }

func failure(kind error, format string, args ...any) error {
	return &callerError{kind: kind, text: fmt.Sprintf(format, args...)}
}

func badField(field, format string, args ...any) error {
	return &callerError{ErrInvalid, fmt.Sprintf(format, args...), field}
}

// inField makes an error, if there is one, a mistake in a field.
func inField(field string, err error) error {
	if err == nil {
		return nil
	}
	return badField(field, "%v", err)
}

// inInputs makes each of the errors that ResolveInputs joined a mistake in its input's field.
func inInputs(err error) error {
	var mistakes []error
	for _, mistake := range leaves(err) {
		field := "inputs"
		if input := (*blueprint.InputError)(nil); errors.As(mistake, &input) {
			field += "." + input.Name
		}
		mistakes = append(mistakes, inField(field, mistake))
	}
	return errors.Join(mistakes...)
}

// FieldError is a mistake in one field of a request, such as duration or inputs.size.
type FieldError struct{ Field, Detail string }

// FieldErrors lists the mistakes in fields that an error holds.
func FieldErrors(err error) []FieldError {
	var fields []FieldError
	for _, leaf := range leaves(err) {
		if mistake := (*callerError)(nil); errors.As(leaf, &mistake) && mistake.field != "" {
			fields = append(fields, FieldError{mistake.field, mistake.text})
		}
	}
	return fields
}

// leaves undoes errors.Join.
func leaves(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if err == nil {
		return nil
	} else if !ok {
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, leaves(part)...)
	}
	return all
}

// forCaller gives the lifecycle's refusals their kind.
func forCaller(err error) error {
	if refusal := (*grain.Refusal)(nil); errors.As(err, &refusal) {
		return failure(ErrRefused, "%s", refusal.Reason)
	}
	return err
}

// Package status chooses the HTTP status of an error, and what the caller is told of it. The REST API, Torque's
// routes, the agents' protocol and the pages all use it.
package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"strconv"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/store"
)

var table = []struct {
	err  error
	code int
	// message is empty if the error's own text is meant for the caller.
	message string
}{
	{store.ErrFull, http.StatusServiceUnavailable, store.ErrFull.Error()},
	{store.ErrDamaged, http.StatusServiceUnavailable, store.ErrDamaged.Error()},
	{store.ErrUnavailable, http.StatusServiceUnavailable, "the server's database is away; try again, and see the server's log if it lasts"},
	{os.ErrDeadlineExceeded, http.StatusRequestTimeout, "the request's body came too slowly; try again"},
	{context.Canceled, http.StatusServiceUnavailable, "the server is stopping; try again"},
	{grain.ErrLeaseUnknown, http.StatusGone, grain.ErrLeaseUnknown.Error()},
	{grain.ErrLeaseGone, http.StatusGone, grain.ErrLeaseGone.Error()},
	{protocol.ErrUnreadable, http.StatusBadRequest, protocol.ErrUnreadable.Error()},
	{fault.ErrUnknownCaller, http.StatusUnauthorized, ""},
	{fault.ErrTooManyFailures, http.StatusTooManyRequests, ""},
	{fault.ErrForbidden, http.StatusForbidden, ""},
	{fault.ErrNotFound, http.StatusNotFound, ""},
	{fault.ErrStale, http.StatusPreconditionFailed, ""},
	{fault.ErrTooLarge, http.StatusRequestEntityTooLarge, ""},
	{fault.ErrRefused, http.StatusConflict, ""},
	{fault.ErrInvalid, http.StatusBadRequest, ""},
}

// Of returns an error's status, and a message that is safe to show.
func Of(err error) (code int, message string) {
	if own := (*Error)(nil); errors.As(err, &own) {
		return own.Code, err.Error()
	}
	for _, row := range table {
		if errors.Is(err, row.err) {
			return row.code, cmp.Or(row.message, err.Error())
		}
	}
	return http.StatusInternalServerError, "the server failed; its log says why"
}

// IsServerFault is true for an error that only the operator can fix, and which therefore belongs in the log.
func IsServerFault(err error) bool {
	code, _ := Of(err)
	return code == http.StatusInternalServerError || errors.Is(err, store.ErrUnavailable)
}

// Error is a refusal by a handler itself, before the engine was asked.
type Error struct {
	Code    int
	Message string
}

func (e *Error) Error() string { return e.Message }

func Errorf(code int, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// SetRetryAfter tells a caller who has failed to sign in too often when to try again. It ignores other errors.
func SetRetryAfter(header http.Header, err error) {
	if limited, ok := errors.AsType[*access.TooManyFailures](err); ok {
		header.Set("Retry-After", strconv.Itoa(int(limited.RetryAfter.Seconds())))
	}
}

// Recover, when deferred, turns a handler's panic into its error. Once the reply has begun it panics on, which drops the
// connection, so that the client cannot take a partial reply for a whole one.
func Recover(err *error, begun func() bool) {
	if cause := recover(); cause != nil {
		if abort, _ := cause.(error); begun() || errors.Is(abort, http.ErrAbortHandler) {
			panic(cause)
		}
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}

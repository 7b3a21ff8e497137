package site

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/web/internal/ui"
)

var statusOf = map[error]int{
	engine.ErrInvalid:       http.StatusBadRequest,
	engine.ErrNotFound:      http.StatusNotFound,
	engine.ErrRefused:       http.StatusConflict,
	engine.ErrStale:         http.StatusConflict,
	engine.ErrTooLarge:      http.StatusRequestEntityTooLarge,
	engine.ErrUnknownCaller: http.StatusUnauthorized,
	engine.ErrForbidden:     http.StatusForbidden,
}

type refusal struct {
	status int
	text   string
}

func (e *refusal) Error() string { return e.text }

// Refuse is an error that the visitor is shown, with an HTTP status.
func Refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// Status is the HTTP status of an error.
func Status(err error) int {
	if own := (*refusal)(nil); errors.As(err, &own) {
		return own.status
	} else if errors.As(err, new(*engine.TooManyFailures)) {
		return http.StatusTooManyRequests
	}
	for kind, status := range statusOf {
		if errors.Is(err, kind) {
			return status
		}
	}
	return http.StatusInternalServerError
}

// Mendable reports whether an error belongs beside the form that caused it, and not on a page of its own.
func Mendable(err error) bool {
	status := Status(err)
	return status == http.StatusBadRequest || status == http.StatusConflict || status == http.StatusRequestEntityTooLarge
}

func (r *Request) fail(err error) {
	status, text := Status(err), err.Error()
	switch {
	// A script is told the status; a person is taken to sign in.
	case status == http.StatusUnauthorized && r.byPerson():
		address := "/login"
		if next := r.returnAddress(); next != "/" {
			address += "?next=" + url.QueryEscape(next)
		}
		_ = r.Redirect(address)
		return
	case errors.Is(err, context.Canceled):
		status, text = http.StatusServiceUnavailable, "the server is stopping; try again"
	case errors.Is(err, engine.ErrUnavailable):
		r.site.log.Error("a page failed", "route", r.Pattern, "error", err)
		status, text = http.StatusServiceUnavailable, engine.DescribeUnavailable(err)
	case status == http.StatusInternalServerError:
		r.site.log.Error("a page failed", "route", r.Pattern, "error", err)
		text = "the server failed; its log says why"
	}
	_ = r.Page(status, ui.Page{Title: http.StatusText(status)}, ui.ErrorPage(status, text))
}

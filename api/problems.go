package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine"
)

var statusOf = map[error]int{
	engine.ErrInvalid:       http.StatusBadRequest,
	engine.ErrNotFound:      http.StatusNotFound,
	engine.ErrRefused:       http.StatusConflict,
	engine.ErrTooLarge:      http.StatusRequestEntityTooLarge,
	engine.ErrUnknownCaller: http.StatusUnauthorized,
	engine.ErrForbidden:     http.StatusForbidden,
}

func (h *handlers) writeProblem(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	problem := wire.Problem{Type: "about:blank", Status: http.StatusInternalServerError, Detail: err.Error()}
	for kind, status := range statusOf {
		if errors.Is(err, kind) {
			problem.Status = status
		}
	}
	var refusal *echo.HTTPError
	switch {
	case errors.Is(err, echo.ErrNotFound), errors.Is(err, echo.ErrMethodNotAllowed):
		errors.As(err, &refusal)
		problem.Status, problem.Detail = refusal.Code, "there is no such route; "+prefix+"/openapi.yaml lists those there are"
	case errors.As(err, &refusal):
		problem.Status, problem.Detail = refusal.Code, fmt.Sprint(refusal.Message)
	case errors.Is(err, context.Canceled):
		problem.Status, problem.Detail = http.StatusServiceUnavailable, "the server is stopping; try again"
	case problem.Status == http.StatusInternalServerError:
		h.process.Log.Error("a request failed", "method", c.Request().Method, "route", c.Path(), "error", err)
		problem.Detail = "the server failed; its log says why"
	}
	if problem.Status == http.StatusUnauthorized {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
	}
	for _, mistake := range fieldErrors(err) {
		problem.Errors = append(problem.Errors, wire.FieldError{Field: mistake.Field, Detail: mistake.Detail})
	}
	problem.Title = http.StatusText(problem.Status)
	body, _ := json.Marshal(problem)
	_ = c.Blob(problem.Status, "application/problem+json", body)
}

// fieldError is a mistake in a request's shape, which the engine never sees.
type fieldError struct{ field, detail string }

func (e *fieldError) Error() string { return e.detail }
func (e *fieldError) Unwrap() error { return engine.ErrInvalid }

func badField(field, format string, args ...any) error {
	return &fieldError{field, fmt.Sprintf(format, args...)}
}

func fieldErrors(err error) []engine.FieldError {
	if own := (*fieldError)(nil); errors.As(err, &own) {
		return []engine.FieldError{{Field: own.field, Detail: own.detail}}
	}
	return engine.FieldErrors(err)
}

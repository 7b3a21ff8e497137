package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine"
)

var statusOf = map[error]int{
	engine.ErrInvalid:       http.StatusBadRequest,
	engine.ErrNotFound:      http.StatusNotFound,
	engine.ErrRefused:       http.StatusConflict,
	engine.ErrStale:         http.StatusPreconditionFailed,
	engine.ErrTooLarge:      http.StatusRequestEntityTooLarge,
	engine.ErrUnknownCaller: http.StatusUnauthorized,
	engine.ErrForbidden:     http.StatusForbidden,
}

func (h *handlers) writeProblem(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	problem := h.problemOf(err, c)
	if problem.Status == http.StatusUnauthorized {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
	}
	body, _ := json.Marshal(problem)
	_ = c.Blob(problem.Status, "application/problem+json", body)
}

func (h *handlers) problemOf(err error, c echo.Context) wire.Problem {
	err = blameParameter(err)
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
	case errors.Is(err, engine.ErrUnavailable):
		h.process.Log.Error("a request failed", "method", c.Request().Method, "route", c.Path(), "error", err)
		problem.Status, problem.Detail = http.StatusServiceUnavailable, engine.DescribeUnavailable(err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		problem.Status, problem.Detail = http.StatusRequestTimeout, "the request's body came too slowly; try again"
	case errors.Is(err, context.Canceled):
		problem.Status, problem.Detail = http.StatusServiceUnavailable, "the server is stopping; try again"
	case problem.Status == http.StatusInternalServerError:
		h.process.Log.Error("a request failed", "method", c.Request().Method, "route", c.Path(), "error", err)
		problem.Detail = "the server failed; its log says why"
	}
	for _, mistake := range fieldErrors(err) {
		problem.Errors = append(problem.Errors, wire.FieldError{Field: mistake.Field, Detail: mistake.Detail})
	}
	if removal := (*engine.RemovalError)(nil); errors.As(err, &removal) {
		problem.Removals = removal.Grains
	}
	problem.Title = http.StatusText(problem.Status)
	return problem
}

// badParameter matches the words of the generated routes, whose errors have no field for the name.
var badParameter = regexp.MustCompile(`^(?:Invalid format for parameter|Expected one value for) ([\w-]+)`)

func blameParameter(err error) error {
	var refusal *echo.HTTPError
	if !errors.As(err, &refusal) {
		return err
	}
	said := fmt.Sprint(refusal.Message)
	match := badParameter.FindStringSubmatch(said)
	switch {
	case match == nil:
		return err
	case strings.Contains(said, "ParseInt"):
		return badField(match[1], "%s must be a whole number", match[1])
	case strings.Contains(said, "ParseBool"):
		return badField(match[1], "%s must be true or false", match[1])
	}
	return badField(match[1], "%s must be given once, in the form that %s/openapi.yaml describes", match[1], prefix)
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

package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/updates"
)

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
	err = asFieldError(err)
	problem := wire.Problem{Type: "about:blank"}
	problem.Status, problem.Detail = status.Of(err)
	var httpErr *echo.HTTPError
	switch {
	case errors.Is(err, echo.ErrNotFound), errors.Is(err, echo.ErrMethodNotAllowed):
		errors.As(err, &httpErr)
		problem.Status, problem.Detail = httpErr.Code, "there is no such route; "+prefix+"/openapi.yaml lists those there are"
	case errors.As(err, &httpErr):
		problem.Status, problem.Detail = httpErr.Code, fmt.Sprint(httpErr.Message)
	case status.IsServerFault(err):
		h.process.Log.Error("a request failed", "method", c.Request().Method, "route", c.Path(), "error", err)
	}
	for _, field := range fault.FieldErrors(err) {
		problem.Errors = append(problem.Errors, wire.FieldError{Field: field.Field, Detail: field.Detail})
	}
	if removal := (*updates.RemovalError)(nil); errors.As(err, &removal) {
		problem.Removals = removal.Grains
	}
	problem.Title = http.StatusText(problem.Status)
	return problem
}

// badParameter extracts the parameter's name from an error of the generated routes, which has no field for it.
var badParameter = regexp.MustCompile(`^(?:Invalid format for parameter|Expected one value for) ([\w-]+)`)

func asFieldError(err error) error {
	var httpErr *echo.HTTPError
	if !errors.As(err, &httpErr) {
		return err
	}
	message := fmt.Sprint(httpErr.Message)
	match := badParameter.FindStringSubmatch(message)
	switch {
	case match == nil:
		return err
	case strings.Contains(message, "ParseInt"):
		return fault.Field(match[1], "%s must be a whole number", match[1])
	case strings.Contains(message, "ParseBool"):
		return fault.Field(match[1], "%s must be true or false", match[1])
	}
	return fault.Field(match[1], "%s must be given once, in the form that %s/openapi.yaml describes", match[1], prefix)
}

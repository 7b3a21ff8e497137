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
	err = blameParameter(err)
	problem := wire.Problem{Type: "about:blank"}
	problem.Status, problem.Detail = status.Of(err)
	var refusal *echo.HTTPError
	switch {
	case errors.Is(err, echo.ErrNotFound), errors.Is(err, echo.ErrMethodNotAllowed):
		errors.As(err, &refusal)
		problem.Status, problem.Detail = refusal.Code, "there is no such route; "+prefix+"/openapi.yaml lists those there are"
	case errors.As(err, &refusal):
		problem.Status, problem.Detail = refusal.Code, fmt.Sprint(refusal.Message)
	case status.IsServerFault(err):
		h.process.Log.Error("a request failed", "method", c.Request().Method, "route", c.Path(), "error", err)
	}
	for _, mistake := range fault.FieldErrors(err) {
		problem.Errors = append(problem.Errors, wire.FieldError{Field: mistake.Field, Detail: mistake.Detail})
	}
	if removal := (*updates.RemovalError)(nil); errors.As(err, &removal) {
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
		return fault.Field(match[1], "%s must be a whole number", match[1])
	case strings.Contains(said, "ParseBool"):
		return fault.Field(match[1], "%s must be true or false", match[1])
	}
	return fault.Field(match[1], "%s must be given once, in the form that %s/openapi.yaml describes", match[1], prefix)
}

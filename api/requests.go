package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/updates"
)

const (
	maxRequest = 16 << 20
	maxWait    = time.Minute
)

// readBody decodes a JSON request. No body is the zero value. An unknown field is refused, since a
// misspelt "digest" or "release" would otherwise approve or destroy.
func readBody[T any](c echo.Context) (T, error) {
	var body T
	decoder := json.NewDecoder(http.MaxBytesReader(c.Response(), c.Request().Body, maxRequest))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&body)
	if err == nil {
		// Only the body's end may follow.
		if _, err = decoder.Token(); err == nil || errors.As(err, new(*json.SyntaxError)) {
			err = errors.New("there is more after its first value")
		}
	}
	var mismatch *json.UnmarshalTypeError
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return body, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return body, err
	case errors.As(err, new(*http.MaxBytesError)):
		return body, status.Errorf(http.StatusRequestEntityTooLarge, "the request is over the limit of %d MiB", maxRequest>>20)
	case errors.As(err, &mismatch) && mismatch.Field != "":
		return body, fault.Field(mismatch.Field, "the field %q cannot be a JSON %s", mismatch.Field, mismatch.Value)
	}
	if quoted, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return body, fault.Field(strings.Trim(quoted, `"`), "this route takes no field %s", quoted)
	}
	return body, status.Errorf(http.StatusBadRequest,
		"the request is not the JSON that this route takes: %s", strings.TrimPrefix(err.Error(), "json: "))
}

func waitTimeout(seconds int) time.Duration {
	return time.Duration(max(0, min(seconds, int(maxWait.Seconds())))) * time.Second
}

const (
	defaultPage = 100
	maxPage     = 500
)

// pageLimit gives the default for a limit that was left out.
func pageLimit(limit int) (int, error) {
	if limit < 0 || limit > maxPage {
		return 0, fault.Field("limit", "limit must be from 1 to %d", maxPage)
	}
	return cmp.Or(limit, defaultPage), nil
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
	err = asFieldError(err)
	problem := wire.Problem{Type: "about:blank"}
	problem.Status, problem.Detail = status.Of(err)
	switch httpErr, isHTTP := errors.AsType[*echo.HTTPError](err); {
	case errors.Is(err, echo.ErrNotFound), errors.Is(err, echo.ErrMethodNotAllowed):
		problem.Status, problem.Detail = httpErr.Code, "there is no such route; "+prefix+"/openapi.yaml lists those there are"
	case isHTTP:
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
	httpErr, ok := errors.AsType[*echo.HTTPError](err)
	if !ok {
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

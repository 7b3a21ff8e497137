package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/engine/fault"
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
	var tooLarge *http.MaxBytesError
	var mismatch *json.UnmarshalTypeError
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return body, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return body, err
	case errors.As(err, &tooLarge):
		return body, echo.NewHTTPError(http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is over the limit of %d MiB", maxRequest>>20))
	case errors.As(err, &mismatch) && mismatch.Field != "":
		return body, fault.Field(mismatch.Field, "the field %q cannot be a JSON %s", mismatch.Field, mismatch.Value)
	}
	if quoted, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return body, fault.Field(strings.Trim(quoted, `"`), "this route takes no field %s", quoted)
	}
	return body, badRequest("the request is not the JSON that this route takes: %s", strings.TrimPrefix(err.Error(), "json: "))
}

func badRequest(format string, args ...any) error {
	return echo.NewHTTPError(http.StatusBadRequest, fmt.Sprintf(format, args...))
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

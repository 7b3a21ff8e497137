package torque

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine/fault"
)

const maxRequest = 16 << 20

// withBody gives a handler the request's JSON. It ignores unknown fields, since every client sends some.
func withBody[T any](handle func(call, T) error) func(call) error {
	return func(c call) error {
		text, err := io.ReadAll(http.MaxBytesReader(c.response, c.request.Body, maxRequest))
		if errors.As(err, new(*http.MaxBytesError)) {
			return status.Errorf(http.StatusRequestEntityTooLarge, "the request is over the limit of %d MiB", maxRequest>>20)
		} else if err != nil {
			return err
		}
		var body T
		err = json.Unmarshal(text, &body)
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
			return invalid("the field %q cannot be a JSON %s", mismatch.Field, mismatch.Value)
		} else if err != nil {
			return invalid("the request is not the JSON object that this route takes")
		}
		return handle(c, body)
	}
}

// looseBool may come in quotes, as the Ansible collection sends it.
type looseBool bool

func (b *looseBool) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	value, err := strconv.ParseBool(strings.Trim(string(text), `"`))
	*b = looseBool(value)
	return err
}

// parseTime takes a time with no zone to be in UTC.
func parseTime(field, text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, invalid("%s must be a time such as 2030-01-05T10:00:00Z, not %.100q", field, text)
}

type errorItem struct {
	Code    string `json:"code"`
	Name    string `json:"name"`
	Message string `json:"message"`
}

type errorReply struct {
	Errors []errorItem `json:"errors"`
	// Message is where the Ansible collection looks.
	Message string `json:"message,omitempty"`
}

func invalid(format string, args ...any) error {
	return status.Errorf(http.StatusUnprocessableEntity, format, args...)
}

func unsupported(what string) error {
	return status.Errorf(http.StatusNotImplemented, "%s is not supported by torq; docs/torque.md lists what is", what)
}

func unsupportedRoute(c call) error {
	return unsupported(fmt.Sprintf("%.20s %.200s", c.request.Method, c.request.URL.EscapedPath()))
}

func (c call) fail(err error) {
	code, message := status.Of(err)
	if errors.Is(err, fault.ErrInvalid) && code == http.StatusBadRequest {
		code = http.StatusUnprocessableEntity
	}
	if status.IsServerFault(err) {
		c.log.Error("a request failed", "route", c.request.Pattern, "error", err)
	} else if code == http.StatusUnauthorized {
		c.response.Header().Set("WWW-Authenticate", "Bearer")
	}
	name := http.StatusText(code)
	if code == http.StatusNotImplemented {
		name = "Not Supported"
	}
	_ = reply(c, code, errorReply{[]errorItem{{strings.ToUpper(strings.ReplaceAll(name, " ", "_")), name, message}}, message})
}

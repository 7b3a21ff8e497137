package torque

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/torq-env/torq/engine"
)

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

// refusal is an error that the engine never saw.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusUnprocessableEntity, format, args...)
}

func unsupported(what string) error {
	return refuse(http.StatusNotImplemented, "%s is not supported by torq; docs/torque.md lists what is", what)
}

func unsupportedRoute(c call) error {
	return unsupported(fmt.Sprintf("%.20s %.200s", c.request.Method, c.request.URL.EscapedPath()))
}

var statusOf = map[error]int{
	engine.ErrInvalid:       http.StatusUnprocessableEntity,
	engine.ErrNotFound:      http.StatusNotFound,
	engine.ErrRefused:       http.StatusConflict,
	engine.ErrTooLarge:      http.StatusRequestEntityTooLarge,
	engine.ErrUnknownCaller: http.StatusUnauthorized,
	engine.ErrForbidden:     http.StatusForbidden,
}

func (c call) fail(err error) {
	status, message := explain(err)
	if status == http.StatusInternalServerError || errors.Is(err, engine.ErrUnavailable) {
		c.log.Error("a request failed", "route", c.request.Pattern, "error", err)
	} else if status == http.StatusUnauthorized {
		c.response.Header().Set("WWW-Authenticate", "Bearer")
	}
	name := http.StatusText(status)
	if status == http.StatusNotImplemented {
		name = "Not Supported"
	}
	code := strings.ToUpper(strings.ReplaceAll(name, " ", "_"))
	_ = reply(c, status, errorReply{[]errorItem{{code, name, message}}, message})
}

func explain(err error) (status int, message string) {
	var own *refusal
	switch {
	case errors.As(err, &own):
		return own.status, own.message
	case errors.Is(err, engine.ErrUnavailable):
		return http.StatusServiceUnavailable, engine.DescribeUnavailable(err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return http.StatusRequestTimeout, "the request's body came too slowly; try again"
	case errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable, "the server is stopping; try again"
	}
	for kind, status := range statusOf {
		if errors.Is(err, kind) {
			return status, err.Error()
		}
	}
	return http.StatusInternalServerError, "the server failed; its log says why"
}

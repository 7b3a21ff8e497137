package torque

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine/fault"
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

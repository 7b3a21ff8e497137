package site

import (
	"net/http"
	"net/url"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/web/internal/ui"
)

// Status is the HTTP status of a page that shows an error.
func Status(err error) int {
	code, _ := status.Of(err)
	if code == http.StatusPreconditionFailed {
		// A form sends its version in its body, and not as a precondition.
		return http.StatusConflict
	}
	return code
}

// IsFormError reports whether an error belongs beside the form that caused it, and not on a page of its own.
func IsFormError(err error) bool {
	code := Status(err)
	return code == http.StatusBadRequest || code == http.StatusConflict || code == http.StatusRequestEntityTooLarge
}

func (r *Request) fail(err error) {
	code := Status(err)
	// A script gets the status, and a person is redirected to sign in.
	if code == http.StatusUnauthorized && r.isNavigation() {
		address := "/login"
		if next := r.returnAddress(); next != "/" {
			address += "?next=" + url.QueryEscape(next)
		}
		_ = r.Redirect(address)
		return
	} else if status.IsServerFault(err) {
		r.site.log.Error("a page failed", "route", r.Pattern, "error", err)
	}
	_, message := status.Of(err)
	_ = r.Page(code, ui.Page{Title: http.StatusText(code)}, ui.ErrorPage(code, message))
}

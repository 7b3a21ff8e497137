package site

import (
	"net/http"
	"net/url"

	"github.com/torq-env/torq/web/internal/ui"
)

// A form that is posted after its session has ended is "held". It goes back to the browser, sealed for that browser and
// URL, and is executed only when a signed-in user submits it again. The server stores nothing.

// maxHeldForm bounds what is read from somebody who is not signed in.
const maxHeldForm = 2 << 20

// mayHold is true for a form in a space that the browser says came from this site. Its CSRF token has expired with the
// session.
func (r *Request) mayHold() bool {
	ownSite := r.Header.Get("Sec-Fetch-Site") == "same-origin" || r.Header.Get("Origin") == r.Origin()
	return r.Method == http.MethodPost && r.PathValue("space") != "" && r.isNavigation() && ownSite && r.site.origins.Check(r.Request) == nil
}

// isNavigation is false if the browser says that a script sent the request.
func (r *Request) isNavigation() bool {
	mode := r.Header.Get("Sec-Fetch-Mode")
	return mode == "" || mode == "navigate"
}

func (r *Request) holdForAnonymous() error {
	if err := r.readForm(maxHeldForm); err != nil {
		return err
	}
	r.restoreHeld()
	return r.hold(http.StatusUnauthorized)
}

func (r *Request) hold(code int) error {
	sealed := sealerOf(r.visitorSecret()).seal(r.URL.RequestURI(), r.PostForm.Encode())
	return r.Page(code, ui.Page{Title: "Sign in again"}, ui.HeldPage(r.URL.RequestURI(), sealed))
}

// restoreHeld replaces the request's form with the held one that it carries, and reports whether there was one.
func (r *Request) restoreHeld() bool {
	visitor := r.cookie(visitorCookie)
	encoded, ok := sealerOf(visitor).unseal(r.URL.RequestURI(), r.PostForm.Get(ui.HeldField))
	form, err := url.ParseQuery(encoded)
	if visitor == "" || !ok || err != nil {
		return false
	}
	r.PostForm, r.Form = form, nil
	return r.ParseForm() == nil
}

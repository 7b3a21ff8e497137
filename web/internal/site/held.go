package site

import (
	"net/http"
	"net/url"

	"github.com/torq-env/torq/web/internal/ui"
)

// A form that outlives its session is held: it goes back to the browser sealed, for that browser and that address alone, and is
// carried out only when somebody who is signed in presses the button that sends it again. The server keeps nothing.

// maxHeldForm bounds what is read from somebody who is not signed in.
const maxHeldForm = 2 << 20

// mayHold is true of a person's form, in a space, that the browser itself says is from this site. Its token cannot vouch for it.
func (r *Request) mayHold() bool {
	ownSite := r.Header.Get("Sec-Fetch-Site") == "same-origin" || r.Header.Get("Origin") == r.Origin()
	return r.Method == http.MethodPost && r.PathValue("space") != "" && r.byPerson() && ownSite && r.site.origins.Check(r.Request) == nil
}

// byPerson is false for a script's request, where the browser tells.
func (r *Request) byPerson() bool {
	mode := r.Header.Get("Sec-Fetch-Mode")
	return mode == "" || mode == "navigate"
}

func (r *Request) holdForStranger() error {
	if err := r.readForm(maxHeldForm); err != nil {
		return err
	}
	r.release()
	return r.hold(http.StatusUnauthorized)
}

func (r *Request) hold(status int) error {
	sealed := sealerOf(r.visitorSecret()).seal(r.URL.RequestURI(), r.PostForm.Encode())
	return r.Page(status, ui.Page{Title: "Sign in again"}, ui.HeldPage(r.URL.RequestURI(), sealed))
}

// release makes a held form the request's own.
func (r *Request) release() bool {
	visitor := r.cookie(visitorCookie)
	encoded, ok := sealerOf(visitor).unseal(r.URL.RequestURI(), r.PostForm.Get(ui.HeldField))
	form, err := url.ParseQuery(encoded)
	if visitor == "" || !ok || err != nil {
		return false
	}
	r.PostForm, r.Form = form, nil
	return r.ParseForm() == nil
}

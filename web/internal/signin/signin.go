// Package signin has the pages that start and end a session, by password or by one-time link.
package signin

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func Mount(s *site.Site) {
	s.HandlePublic("GET /login", showLogin)
	s.HandlePublic("POST /login", byPassword)
	s.HandlePublic("GET /login/{link}", followLink)
	s.HandlePublic("POST /login/{link}", byLink)
	s.Handle("POST /logout", signOut)
	s.Handle("POST /theme", setTheme)
}

func showLogin(r *site.Request) error {
	if r.SignedIn() {
		return r.Redirect(r.FormValue("next"))
	}
	return showForm(r, http.StatusOK, ui.Form{})
}

func showForm(r *site.Request, code int, form ui.Form) error {
	return r.Page(code, ui.Page{Title: "Sign in"}, signInPage(form, r.FormValue("next"), r.Local()))
}

func byPassword(r *site.Request) error {
	session, err := r.Engine.Access.StartSession(r.Context(), r.PostFormValue("user"), r.PostFormValue("password"), r.RemoteAddr)
	return startSession(r, session, err)
}

// followLink asks for confirmation, unless the browser says that no site sent it here: another site could be signing
// the visitor in as somebody else. (Over plain HTTP, browsers say so only to loopback.) That also keeps a HEAD, a
// prefetch or a chat's preview from using up the link.
func followLink(r *site.Request) error {
	if r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Site") == "none" && r.Header.Get("Sec-Purpose") == "" {
		return byLink(r)
	}
	return r.Page(http.StatusOK, ui.Page{Title: "Sign in"}, linkPage("/login/"+url.PathEscape(r.PathValue("link")), r.FormValue("next")))
}

func byLink(r *site.Request) error {
	session, err := r.Engine.Access.RedeemSignInLink(r.Context(), r.PathValue("link"), r.RemoteAddr)
	return startSession(r, session, err)
}

func startSession(r *site.Request, session access.Session, err error) error {
	status.SetRetryAfter(r.Writer.Header(), err)
	if errors.Is(err, fault.ErrTooManyFailures) || errors.Is(err, fault.ErrUnknownCaller) {
		return showForm(r, site.Status(err), r.Typed(err))
	} else if err != nil {
		return err
	}
	if err := r.SignIn(session); err != nil {
		return err
	}
	return r.Redirect(r.FormValue("next"))
}

func signOut(r *site.Request) error {
	if err := r.SignOut(); err != nil {
		return err
	}
	return r.Redirect("/login")
}

func setTheme(r *site.Request) error {
	r.SetTheme(r.PostFormValue("theme"))
	return r.Redirect(r.PostFormValue("next"))
}

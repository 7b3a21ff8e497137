// Package signin has the pages that start and end a session, by password or by one-time link.
package signin

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

type pages struct{ local bool }

// Mount adds the pages. A local server's lead with `torq open`, since it has no users at first.
func Mount(s *site.Site, local bool) {
	p := pages{local}
	s.HandlePublic("GET /login", p.ask)
	s.HandlePublic("POST /login", p.byPassword)
	s.HandlePublic("GET /login/{link}", p.followLink)
	s.HandlePublic("POST /login/{link}", p.byLink)
	s.Handle("POST /logout", signOut)
	s.Handle("POST /theme", setTheme)
}

func (p pages) ask(r *site.Request) error {
	if r.SignedIn() {
		return r.Redirect(r.FormValue("next"))
	}
	return p.show(r, http.StatusOK, ui.Form{})
}

func (p pages) show(r *site.Request, status int, form ui.Form) error {
	return r.Page(status, ui.Page{Title: "Sign in"}, signInPage(form, r.FormValue("next"), p.local))
}

func (p pages) byPassword(r *site.Request) error {
	session, err := r.Engine.Access.StartSession(r.Context(), r.PostFormValue("user"), r.PostFormValue("password"), r.RemoteAddr)
	return p.enter(r, session, err)
}

// followLink asks first unless the browser vouches that no site sent it here, since one could be signing it in as
// somebody else. Over plain HTTP only loopback is told. So nor does a HEAD, a prefetch or a chat's preview use the link up.
func (p pages) followLink(r *site.Request) error {
	if r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Site") == "none" && r.Header.Get("Sec-Purpose") == "" {
		return p.byLink(r)
	}
	return r.Page(http.StatusOK, ui.Page{Title: "Sign in"}, linkPage("/login/"+url.PathEscape(r.PathValue("link")), r.FormValue("next")))
}

func (p pages) byLink(r *site.Request) error {
	session, err := r.Engine.Access.RedeemSignInLink(r.Context(), r.PathValue("link"), r.RemoteAddr)
	return p.enter(r, session, err)
}

func (p pages) enter(r *site.Request, session access.Session, err error) error {
	var limited *access.TooManyFailures
	if errors.As(err, &limited) {
		r.Writer.Header().Set("Retry-After", strconv.Itoa(int(limited.RetryAfter.Seconds())))
	}
	if limited != nil || errors.Is(err, fault.ErrUnknownCaller) {
		return p.show(r, site.Status(err), r.Typed(err))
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

package site

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
)

// SignedIn is always true on a page that was added with Handle.
func (r *Request) SignedIn() bool { return r.session != "" }

// SignIn gives the browser a session, in place of any that it had.
func (r *Request) SignIn(session access.Session) error {
	if err := r.endSession(); err != nil {
		return err
	}
	r.setCookie(sessionCookie, session.Secret, max(time.Until(session.ExpiresAt), 0))
	return nil
}

func (r *Request) SignOut() error {
	r.setCookie(sessionCookie, "", -time.Second)
	return r.endSession()
}

func (r *Request) endSession() error {
	if !r.SignedIn() {
		return nil
	}
	if err := r.Engine.Access.EndSession(r.Context(), r.session); !errors.Is(err, fault.ErrUnknownCaller) {
		return err
	}
	return nil
}

// Recheck brings Caller up to date. A stream calls it for each batch, so that it ends with its session.
func (r *Request) Recheck() error {
	caller, err := r.Engine.Access.AuthenticateSession(r.Context(), r.session)
	r.Caller = caller.In(r.Caller.Space)
	return err
}

func (r *Request) authenticate() error {
	secret := r.cookie(sessionCookie)
	if secret == "" {
		return nil
	}
	caller, err := r.Engine.Access.AuthenticateSession(r.Context(), secret)
	if errors.Is(err, fault.ErrUnknownCaller) {
		return nil
	} else if err != nil {
		return err
	}
	if r.spaces, err = r.Engine.Spaces.List(r.Context(), caller); err != nil {
		return err
	}
	r.session, r.Caller = secret, caller.In(r.lastSpace())
	return nil
}

// lastSpace is empty for somebody with no role anywhere.
func (r *Request) lastSpace() string {
	for _, name := range []string{r.cookie(spaceCookie), "default"} {
		if r.hasSpace(name) {
			return name
		}
	}
	if len(r.spaces) == 0 {
		return ""
	}
	return r.spaces[0].Name
}

const (
	sessionCookie = "session"
	// visitorCookie is what the sign-in form's CSRF token is bound to.
	visitorCookie = "visitor"
	spaceCookie   = "space"
	themeCookie   = "theme"

	preferenceLife = 365 * 24 * time.Hour
)

// SetTheme remembers light or dark. Anything else follows the system.
func (r *Request) SetTheme(theme string) {
	if theme == "light" || theme == "dark" {
		r.setCookie(themeCookie, theme, preferenceLife)
	} else {
		r.setCookie(themeCookie, "", -time.Second)
	}
}

func (r *Request) secure() bool {
	return r.TLS != nil || strings.HasPrefix(r.Engine.Issuer.URL, "https://")
}

// publicHost is the server's name, unless that is an address or has a port: HSTS binds all ports of a host.
func (s *Site) publicHost() string {
	public, err := url.Parse(s.engine.Issuer.URL)
	if err != nil || public.Port() != "" || public.Host == "localhost" || net.ParseIP(public.Hostname()) != nil {
		return ""
	}
	return public.Host
}

// cookieName gives each server on a host its own secret cookies, since cookies ignore ports. Preferences are shared.
func (r *Request) cookieName(kind string) string {
	name := "torq_" + kind
	if kind == sessionCookie || kind == visitorCookie {
		server := sha256.Sum256([]byte(r.Engine.Issuer.URL))
		name = fmt.Sprintf("%s_%x", name, server[:4])
	}
	if r.secure() {
		return "__Host-" + name
	}
	return name
}

func (r *Request) cookie(kind string) string {
	if cookie, err := r.Cookie(r.cookieName(kind)); err == nil {
		return cookie.Value
	}
	return ""
}

// setCookie with a life of zero lasts until the browser closes. Lax lets a link in a notification find its reader signed in.
func (r *Request) setCookie(kind, value string, life time.Duration) {
	http.SetCookie(r.Writer, &http.Cookie{
		Name: r.cookieName(kind), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: r.secure(), SameSite: http.SameSiteLaxMode,
	})
}

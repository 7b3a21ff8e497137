package site

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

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

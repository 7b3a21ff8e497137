// Package site is what every page passes through: the headers, the session, the check for forged forms, and
// the turning of an error into a page.
package site

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"runtime/debug"
	"strings"
	"time"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/web/internal/ui"
)

var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Permissions-Policy":           "camera=(), geolocation=(), microphone=()",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
}

// Handler answers a request. Its error, if nothing has been written, becomes the page.
type Handler func(*Request) error

// Site routes requests to pages.
type Site struct {
	// Local is true on the server that the CLI starts for one person.
	Local bool

	engine  *engine.Engine
	log     *slog.Logger
	routes  *http.ServeMux
	origins *http.CrossOriginProtection
}

// New returns a site with its static files, and no pages yet.
func New(environments *engine.Engine, log *slog.Logger) *Site {
	s := &Site{engine: environments, log: log, routes: http.NewServeMux(), origins: http.NewCrossOriginProtection()}
	s.routes.HandleFunc("GET /static/{version}/{name}", ui.ServeStatic)
	s.routes.HandleFunc("GET /favicon.ico", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, ui.Static("logo.svg"), http.StatusFound)
	})
	s.HandlePublic("/", s.noPage)
	return s
}

// noPage leads from an address that only takes a form, as a browser without scripts is left with, to the page above it.
func (s *Site) noPage(r *Request) error {
	posted := r.Clone(r.Context())
	posted.Method = http.MethodPost
	if _, pattern := s.routes.Handler(posted); r.Method != http.MethodGet || !strings.HasPrefix(pattern, http.MethodPost) {
		return status.Errorf(http.StatusNotFound, "there is no page at this address")
	}
	return r.Redirect(strings.TrimSuffix(path.Dir(r.URL.EscapedPath())+"?"+r.URL.RawQuery, "?"))
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range headers {
		w.Header().Set(name, value)
	}
	if r.TLS != nil && r.Host == s.publicHost() {
		w.Header().Set("Strict-Transport-Security", "max-age=15552000")
	}
	s.routes.ServeHTTP(w, r)
}

// Handle adds a page for those who are signed in. A pattern is http.ServeMux's, and its {space} is where the caller
// asks, and must have a role.
func (s *Site) Handle(pattern string, handle Handler) {
	s.route(pattern, func(r *Request) error {
		if !r.SignedIn() && r.mayHold() {
			return r.holdForStranger()
		} else if !r.SignedIn() {
			return fault.ErrUnknownCaller
		}
		if space := r.PathValue("space"); space != "" {
			if err := r.enter(space); err != nil {
				return err
			}
		}
		return r.guarded(handle)
	})
}

// HandlePublic adds a page for anybody.
func (s *Site) HandlePublic(pattern string, handle Handler) {
	s.route(pattern, func(r *Request) error { return r.guarded(handle) })
}

// route logs a request by its pattern, since a path or a query may hold a secret.
func (s *Site) route(pattern string, handle Handler) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
		began, reply := time.Now(), &reply{ResponseWriter: w}
		r := &Request{Request: request, Writer: reply, Engine: s.engine, site: s}
		if err := r.attempt(handle, reply); err != nil && reply.status == 0 {
			r.fail(err)
		}
		level := slog.LevelInfo
		if r.Method == http.MethodGet && reply.status < http.StatusBadRequest {
			level = slog.LevelDebug
		}
		s.log.Log(r.Context(), level, "page", "route", pattern, "status", reply.status, "caller", r.Caller.Name,
			"duration", time.Since(began).Round(time.Microsecond).String())
	})
}

// attempt makes a handler's panic its error. A reply that has begun is cut off, so that it cannot pass for whole.
func (r *Request) attempt(handle Handler, reply *reply) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if abort, _ := cause.(error); reply.status != 0 || errors.Is(abort, http.ErrAbortHandler) {
				panic(cause)
			}
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := r.authenticate(); err != nil {
		return err
	}
	return handle(r)
}

// reply remembers its status.
type reply struct {
	http.ResponseWriter
	status int
}

func (w *reply) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *reply) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *reply) Write(p []byte) (int, error) {
	w.status = cmp.Or(w.status, http.StatusOK)
	return w.ResponseWriter.Write(p)
}

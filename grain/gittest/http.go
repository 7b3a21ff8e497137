package gittest

import (
	"crypto/rand"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/torq-env/torq/grain/gitmirror"
)

// Server serves every [Repo] until its test ends, with credentials of its own.
type Server struct {
	root gitmirror.Remote

	mu   sync.Mutex
	seen []string
}

// Remote returns a repository's address on this server, and all that it takes to read it. The
// address's path is the repository's Dir.
func (s *Server) Remote(r *Repo) gitmirror.Remote {
	remote := s.root
	remote.URL += r.Dir
	return remote
}

// Tokens returns each token that an HTTP server has been sent, right or wrong.
func (s *Server) Tokens() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

// ServeHTTP starts a server that requires a token, with any user name.
func ServeHTTP(t testing.TB) *Server {
	t.Helper()
	s, web := newWebServer(t, "token-", anyUser)
	web.Start()
	s.root.URL = web.URL
	return s
}

// ServeHTTPS is [ServeHTTP] with a certificate that only the Remote's CACert vouches for.
func ServeHTTPS(t testing.TB) *Server {
	t.Helper()
	s, web := newWebServer(t, "token-", anyUser)
	web.StartTLS()
	s.root.URL = web.URL
	s.root.CACert = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}))
	return s
}

// ServeHTTPAs is [ServeHTTP] with a token that starts with prefix, and is good only with that user name.
// With no name it is good only as a bearer token. The Remote has no Username.
func ServeHTTPAs(t testing.TB, user, prefix string) *Server {
	t.Helper()
	s, web := newWebServer(t, prefix, func(sent string) bool { return sent == user })
	web.Start()
	s.root.URL = web.URL
	return s
}

func anyUser(name string) bool { return name != "" }

func newWebServer(t testing.TB, prefix string, takes func(user string) bool) (*Server, *httptest.Server) {
	t.Helper()
	git, err := exec.LookPath("git")
	must(t, err)
	quiet := log.New(io.Discard, "", 0)
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: append(gitEnviron(), "GIT_PROJECT_ROOT=/"), Stderr: io.Discard, Logger: quiet,
	}
	required := prefix + rand.Text()
	s := &Server{root: gitmirror.Remote{Token: required}}
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, token, sent := r.BasicAuth()
		if !sent {
			token, sent = strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		}
		s.mu.Lock()
		if sent && !slices.Contains(s.seen, token) {
			s.seen = append(s.seen, token)
		}
		s.mu.Unlock()
		if token != required || !takes(user) {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "a token is required", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	web.Config.ErrorLog = quiet
	t.Cleanup(web.Close)
	return s, web
}

package gittest

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/hosttest"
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
func ServeHTTP(t testing.TB) *Server { return serve(t, (*httptest.Server).Start, "token-", anyUser) }

// ServeHTTPS is [ServeHTTP] with a certificate that only the Remote's CACert vouches for.
func ServeHTTPS(t testing.TB) *Server {
	return serve(t, (*httptest.Server).StartTLS, "token-", anyUser)
}

// ServeHTTPAs is [ServeHTTP] with a token that starts with prefix, and is good only with that user name.
// With no name it is good only as a bearer token. The Remote has no Username.
func ServeHTTPAs(t testing.TB, user, prefix string) *Server {
	return serve(t, (*httptest.Server).Start, prefix, func(sent string) bool { return sent == user })
}

func anyUser(name string) bool { return name != "" }

func serve(t testing.TB, start func(*httptest.Server), prefix string, takes func(user string) bool) *Server {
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
	start(web)
	t.Cleanup(web.Close)
	s.root.URL = web.URL
	if certificate := web.Certificate(); certificate != nil {
		s.root.CACert = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
	}
	return s
}

const gitOnly = `DisableForwarding yes
PermitTTY no
ForceCommand '%s' shell -c "$SSH_ORIGINAL_COMMAND"`

// ServeSSH starts an sshd that lets the user git in by one key. The host has an ECDSA and an
// Ed25519 key, and the Remote's KnownHosts holds only the second.
func ServeSSH(t testing.TB) *Server {
	t.Helper()
	git, err := exec.LookPath("git")
	must(t, err)
	sshd := hosttest.ServeSSH(t, "git", fmt.Sprintf(gitOnly, git))
	return &Server{root: gitmirror.Remote{
		URL:        "ssh://git@" + sshd.Address.String(),
		SSHKey:     sshd.UserKey.Private,
		KnownHosts: knownhosts.Line([]string{sshd.Address.String()}, sshd.HostKey.Signer.PublicKey()),
	}}
}

// PathWithSSH returns a PATH that has an ssh client, which the machine itself may lack.
func PathWithSSH(t testing.TB) string {
	t.Helper()
	return os.Getenv("PATH") + string(filepath.ListSeparator) + hosttest.OpenSSH(t)
}

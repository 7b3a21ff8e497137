// Package webtest gives tests the pages on a real engine, and two ways to visit them: plain HTTP, and Chromium.
package webtest

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/grain/agent"
	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/runner"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/tool/tooltest"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/web"
)

// Password is that of every user made by AddUser.
const Password = "correct horse battery"

// Server is the pages, on loopback, until the test ends.
type Server struct {
	URL     string
	Engine  *engine.Engine
	Records *store.Store
	// Admin is an admin of all spaces, asking in the default one.
	Admin access.Caller

	t testing.TB
	// certificate is the proxy's, if there is one.
	certificate *x509.Certificate
}

// Check ends the test at an error.
func Check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// New starts a server with no agent and no sweep.
func New(t testing.TB, adjust ...func(*engine.Config)) *Server {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	records, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "torq.db"), make([]byte, store.KeySize))
	Check(t, err)
	t.Cleanup(func() { records.Close() })
	listener := httptest.NewUnstartedServer(nil)
	s := &Server{URL: "http://" + listener.Listener.Addr().String(), Records: records, t: t}
	config := engine.Config{Mirrors: t.TempDir(), PublicURL: s.URL, Log: log}
	for _, change := range adjust {
		change(&config)
	}
	s.Engine, err = engine.New(t.Context(), records, config)
	Check(t, err)
	admin, err := s.Engine.Access.Authenticate(t.Context(), s.Engine.Access.AdminToken())
	Check(t, err)
	s.Admin = admin.In("default")
	listener.Config.Handler = web.New(s.Engine, web.Config{Samples: filepath.Join(t.TempDir(), "samples"), Log: log})
	listener.Start()
	t.Cleanup(func() {
		s.Engine.Changes.EndWaits()
		listener.CloseClientConnections()
		listener.Close()
	})
	return s
}

// RunAgent starts the sweep and the built-in agent, with the real tools, until the test ends or calls stop.
func (s *Server) RunAgent() (stop func()) {
	s.t.Helper()
	tools, toolsErr := tool.Open(tooltest.ToolsDir(), "path,conda")
	executable, err := os.Executable()
	Check(s.t, toolsErr, err)
	builtIn := &agent.Agent{
		Server: agent.InProcess{Engine: s.Engine.Dispatch.LocalSession()}, Dir: s.t.TempDir(), MaxRuns: 8, Log: slog.New(slog.DiscardHandler),
		Runner: &runner.Runner{Tools: tools, Executable: executable, Environ: append(os.Environ(), "CHECKPOINT_DISABLE=1")},
	}
	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	tasks.Go(func() { s.Engine.Run(ctx) })
	tasks.Go(func() { _ = builtIn.Run(ctx, ctx) })
	stop = func() {
		cancel()
		tasks.Wait()
	}
	s.t.Cleanup(stop)
	return stop
}

// Connect adds a git repository of these files to the default space.
func (s *Server) Connect(name string, files map[string]string) *gittest.Repo {
	s.t.Helper()
	repo := gittest.New(s.t)
	repo.Commit(files)
	_, err := s.Engine.Catalog.AddRepository(s.t.Context(), s.Admin, catalog.Connection{Name: name, URL: "file://" + repo.Dir})
	Check(s.t, err)
	return repo
}

// AddUser makes a user with Password and a role in all spaces.
func (s *Server) AddUser(name string, role access.Role) {
	s.t.Helper()
	_, err := s.Engine.Access.CreateUser(s.t.Context(), s.Admin.In(access.AllSpaces), name, access.UserChange{Password: new(Password), Role: &role})
	Check(s.t, err)
}

// Token makes one with a role in the default space.
func (s *Server) Token(name string, role access.Role) string {
	s.t.Helper()
	token, err := s.Engine.Access.CreateToken(s.t.Context(), s.Admin, access.TokenRequest{Name: name, Role: role})
	Check(s.t, err)
	return token.Secret
}

// Link is the path of a one-time link that signs in as a token.
func (s *Server) Link(token string) string {
	s.t.Helper()
	link, err := s.Engine.Access.CreateSignInLink(s.t.Context(), token)
	Check(s.t, err)
	return "/login/" + link.Secret
}

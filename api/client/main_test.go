package client_test

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/torq-env/torq/api"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/grain/agent"
	"github.com/torq-env/torq/grain/runner"
	"github.com/torq-env/torq/store"
)

// TestMain points TORQ_URL and TORQ_TOKEN at a real server and agent, whose catalog is testdata.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "torq-client-")
	must(err)
	defer os.RemoveAll(dir)
	records, err := store.Open(context.Background(), filepath.Join(dir, "torq.db"), make([]byte, store.KeySize))
	must(err)
	defer records.Close()

	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	quiet := slog.New(slog.DiscardHandler)
	e, err := engine.New(ctx, records, engine.Config{Mirrors: filepath.Join(dir, "mirrors"), Log: quiet})
	must(err)
	worker := &agent.Agent{
		Server: agent.InProcess{Engine: e.Dispatch.LocalSession()}, Dir: filepath.Join(dir, "runs"), MaxRuns: 1, Log: quiet,
		Runner: &runner.Runner{Environ: []string{"PATH=" + os.Getenv("PATH")}},
	}
	tasks.Go(func() { e.Run(ctx) })
	tasks.Go(func() { _ = worker.Run(ctx, ctx) })
	server := httptest.NewServer(api.New(e, api.Process{Log: quiet, Stopping: func() bool { return false }}))
	defer server.Close()

	admin, err := e.Access.Authenticate(ctx, e.Access.AdminToken())
	must(err, os.Setenv("TORQ_URL", server.URL), os.Setenv("TORQ_TOKEN", e.Access.AdminToken()))
	_, err = e.Catalog.AddRepository(ctx, admin.In("default"), catalog.Connection{Name: "examples", URL: "file://" + repository(filepath.Join(dir, "repository"))})
	must(err)
	m.Run()
}

func must(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		log.Fatal(err)
	}
}

// repository makes dir a git repository of testdata.
func repository(dir string) string {
	must(os.CopyFS(dir, os.DirFS("testdata")))
	created, err := git.PlainInit(dir, false)
	must(err)
	tree, err := created.Worktree()
	must(err)
	must(tree.AddGlob("blueprints/*"))
	_, err = tree.Commit("Add a blueprint", &git.CommitOptions{Author: &object.Signature{Name: "torq", Email: "torq@localhost"}})
	must(err)
	return dir
}

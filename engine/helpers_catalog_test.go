package engine_test

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/source"
)

const published = "metadata: {self-service: true}"

// newRepo commits a module whose text is its version, beside the given files.
func (s *server) newRepo(version string, files map[string]string) (repo *gittest.Repo, commit string) {
	repo = gittest.New(s.t)
	repo.Commit(map[string]string{"module/main.tf": version})
	if len(files) == 0 {
		return repo, repo.Commit(map[string]string{"README.md": ""})
	}
	return repo, repo.Commit(files)
}

func infraAt(remote gitmirror.Remote) catalog.Connection {
	return catalog.Connection{Name: "infra", URL: remote.URL, Secrets: catalog.RepositorySecrets{
		Username: remote.Username, Token: remote.Token, SSHKey: remote.SSHKey, KnownHosts: remote.KnownHosts, CACert: remote.CACert,
	}}
}

func (s *server) connect(name string, repo *gittest.Repo) catalog.Repository {
	s.t.Helper()
	added, err := s.Catalog.AddRepository(s.t.Context(), alice, catalog.Connection{Name: name, URL: "file://" + repo.Dir})
	check(s.t, err)
	return added
}

func (s *server) start(caller access.Caller, launch envs.Launch) environment {
	s.t.Helper()
	view, err := s.Envs.Launch(s.t.Context(), caller, launch)
	check(s.t, err)
	return environment{s: s, t: s.t, id: view.ID}
}

func (s *server) catalog() (blueprints []catalog.Blueprint) {
	s.t.Helper()
	for cursor := ""; ; {
		page, err := s.Catalog.Blueprints(s.t.Context(), as("dev", access.Developer), "", cursor, 2)
		check(s.t, err)
		if blueprints, cursor = append(blueprints, page.Items...), page.Next; cursor == "" {
			return blueprints
		}
	}
}

// version reads the module that the run is given.
func (j job) version() string {
	j.s.t.Helper()
	open := func() io.Reader {
		archive, err := j.session().Snapshot(j.s.t.Context(), j.token, j.Spec.Source.Snapshot)
		check(j.s.t, err)
		return archive
	}
	index, err := source.Scan(open(), j.Spec.Source.Snapshot)
	check(j.s.t, err)
	texts, err := index.ReadFiles(open(), []string{"module/main.tf"}, grain.MaxFileSize)
	check(j.s.t, err)
	return string(texts["module/main.tf"])
}

// inBackground runs the engine's background work until the test has what it waits for.
func (s *server) inBackground(until func() bool) {
	s.t.Helper()
	ctx, stop := context.WithTimeout(s.t.Context(), 2*time.Minute)
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	defer running.Wait()
	defer stop()
	for poll := time.Tick(10 * time.Millisecond); !until(); <-poll {
		check(s.t, ctx.Err())
	}
}

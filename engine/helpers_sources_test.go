package engine_test

import (
	"context"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/paging"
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
	return must(s.Catalog.AddRepository(s.t.Context(), alice, catalog.Connection{Name: name, URL: "file://" + repo.Dir}))(s.t)
}

// newInfra is newRepo, connected under the name infra.
func (s *server) newInfra(version string, files map[string]string) (repo *gittest.Repo, commit string) {
	repo, commit = s.newRepo(version, files)
	s.connect("infra", repo)
	return repo, commit
}

func (s *server) sync() error { return errOf(s.Catalog.SyncRepository(s.t.Context(), alice, "infra")) }

func (s *server) catalog() []catalog.Blueprint {
	s.t.Helper()
	return s.catalogAs(as("dev", access.Developer), 2)
}

func (s *server) catalogAs(caller access.Caller, pageSize int) []catalog.Blueprint {
	s.t.Helper()
	return allPages(s.t, func(cursor string) (paging.Page[catalog.Blueprint], error) {
		return s.Catalog.Blueprints(s.t.Context(), caller, "", cursor, pageSize)
	})
}

func (j job) source() io.Reader {
	return must(j.session().Snapshot(j.t.Context(), j.token, j.Spec.Source.Snapshot))(j.t)
}

// version reads the module that the run is given.
func (j job) version() string {
	j.s.t.Helper()
	index := must(source.Scan(j.source(), j.Spec.Source.Snapshot))(j.s.t)
	texts := must(index.ReadFiles(j.source(), []string{"module/main.tf"}, grain.MaxFileSize))(j.s.t)
	return string(texts["module/main.tf"])
}

// inBackground runs the engine's background work until the test has what it waits for.
func (s *server) inBackground(until func() bool) {
	s.t.Helper()
	defer s.startRunning()()
	ctx, stop := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer stop()
	for poll := time.Tick(10 * time.Millisecond); !until(); <-poll {
		check(s.t, ctx.Err())
	}
}

// repository uploads files with content, beside a Terraform module and a Terragrunt unit.
func (s *server) repository(files map[string]string) (digest string) {
	s.t.Helper()
	files["module/main.tf"], files["unit/terragrunt.hcl"] = "", ""
	return s.uploadAs(alice, files)
}

// serverWithFiles is parallelServer, whose launches come from a repository of these files.
func serverWithFiles(t *testing.T, files map[string]string) *server {
	t.Helper()
	s := parallelServer(t)
	s.snapshot = s.repository(files)
	return s
}

// with adds keys beside a declared grain's kind.
func with(declared string, keys ...string) string {
	for _, key := range keys {
		declared += "    " + key + "\n"
	}
	return declared
}

func nest(name, dependsOn, path string, spec ...string) string {
	return declare(name, "blueprint", dependsOn, append(spec, "source: {path: "+path+"}")...)
}

func (j job) input(name string) string { return string(j.Spec.Inputs[name].JSON) }

// refuses checks that a launch fails, and leaves nothing behind.
func (s *server) refuses(blueprint string, kind error, parts ...string) {
	s.t.Helper()
	failsWith(s.t, s.tryLaunch(alice, s.request(blueprint)), kind, parts...)
	equal(s.t, len(must(s.Envs.List(s.t.Context(), alice, envs.Filter{WithEnded: true}, "", 1))(s.t).Items), 0)
}

func (s *server) startRunning() (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	return func() { cancel(); running.Wait() }
}

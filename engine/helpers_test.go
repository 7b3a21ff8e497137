package engine_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/gates"
	"github.com/torq-env/torq/engine/paging"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/store/storetest"
)

// lease is short because a renewal answers after a third of it. Only the test's clock ends a lease.
const lease = 30 * time.Millisecond

var (
	epoch = time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)
	alice = as("alice", access.Admin)
)

func TestMain(m *testing.M) { storetest.Main(m) }

func as(name string, role access.Role) access.Caller {
	return access.Caller{Name: name, Space: "default", Roles: map[string]access.Role{access.AllSpaces: role}}
}

// server is an engine on a database of its own, with a clock that only the test moves.
type server struct {
	*engine.Engine
	t        *testing.T
	database string
	records  *store.Store
	config   engine.Config
	elapsed  atomic.Int64
	snapshot string
}

func newServer(t *testing.T, adjust ...func(*engine.Config)) *server {
	t.Helper()
	return newServerOn(t, storetest.Address(t), adjust...)
}

// parallelServer is newServer for a test that runs in parallel with the others.
func parallelServer(t *testing.T, adjust ...func(*engine.Config)) *server {
	t.Helper()
	t.Parallel()
	return newServer(t, adjust...)
}

func newServerOn(t *testing.T, database string, adjust ...func(*engine.Config)) *server {
	t.Helper()
	s := &server{t: t, database: database}
	s.config = engine.Config{Mirrors: t.TempDir(), Lease: lease, Now: s.now, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	for _, change := range adjust {
		change(&s.config)
	}
	s.open()
	t.Cleanup(func() { check(t, s.records.Close()) })
	s.snapshot = s.upload("module/main.tf", "unit/terragrunt.hcl", "other/terragrunt.hcl", "hook.sh")
	return s
}

func (s *server) open() {
	s.t.Helper()
	s.records = must(store.Open(s.t.Context(), s.database, bytes.Repeat([]byte{7}, store.KeySize)))(s.t)
	s.Engine = must(engine.New(s.t.Context(), s.records, s.config))(s.t)
}

// restart keeps nothing but the database.
func (s *server) restart(downtime time.Duration) {
	s.t.Helper()
	check(s.t, s.records.Close())
	s.jump(downtime)
	s.open()
}

func (s *server) now() time.Time { return epoch.Add(time.Duration(s.elapsed.Load())) }

// jump moves the clock, which the engine has yet to notice.
func (s *server) jump(by time.Duration) { s.elapsed.Add(int64(by)) }

// pass moves the clock and sweeps.
func (s *server) pass(by time.Duration) {
	s.t.Helper()
	s.jump(by)
	check(s.t, s.Sweep(s.t.Context()))
}

func pack(t *testing.T, files map[string]string) (string, []byte) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	var packed bytes.Buffer
	return must(source.Pack(t.Context(), dir, &packed))(t), packed.Bytes()
}

func (s *server) uploadAs(caller access.Caller, files map[string]string) (digest string) {
	s.t.Helper()
	digest, archive := pack(s.t, files)
	check(s.t, s.Sources.AddSnapshot(s.t.Context(), caller, digest, bytes.NewReader(archive)))
	return digest
}

// upload makes a snapshot of empty files.
func (s *server) upload(names ...string) (digest string) {
	s.t.Helper()
	files := map[string]string{}
	for _, name := range names {
		files[name] = ""
	}
	return s.uploadAs(alice, files)
}

// blueprintOf puts grains under the top-level keys in head.
func blueprintOf(head string, grains ...string) string {
	return "spec_version: 2\n" + head + "\ngrains:\n" + strings.Join(grains, "")
}

// module declares a Terraform grain. Each of spec is a line of its spec.
func module(name, dependsOn string, spec ...string) string {
	return declare(name, "terraform", dependsOn, append(spec, "source: {path: module}")...)
}

func declare(name, kind, dependsOn string, spec ...string) string {
	return "  " + name + ":\n    kind: " + kind + "\n    depends-on: [" + dependsOn + "]\n    spec:\n      " +
		strings.Join(spec, "\n      ") + "\n"
}

var (
	single = blueprintOf("", module("app", ""))
	gated  = blueprintOf("", module("app", "", "auto-approve: false"))
	chain  = blueprintOf("", module("net", ""), module("db", "net"), module("app", "db"))
)

func (s *server) request(blueprint string) envs.Launch {
	return envs.Launch{Blueprint: "web", File: "web.yaml", Source: []byte(blueprint), Snapshots: map[string]string{"": s.snapshot}}
}

// environment is a launched environment, and the commands that must succeed on it.
type environment struct {
	s  *server
	t  *testing.T
	id string
}

func (s *server) start(caller access.Caller, launch envs.Launch) environment {
	s.t.Helper()
	return environment{s: s, t: s.t, id: must(s.Envs.Launch(s.t.Context(), caller, launch))(s.t).ID}
}

func (s *server) launch(blueprint string, adjust ...func(*envs.Launch)) environment {
	s.t.Helper()
	launch := s.request(blueprint)
	for _, change := range adjust {
		change(&launch)
	}
	return s.start(alice, launch)
}

// launched is parallelServer with one environment.
func launched(t *testing.T, blueprint string, adjust ...func(*envs.Launch)) (*server, environment) {
	t.Helper()
	s := parallelServer(t)
	return s, s.launch(blueprint, adjust...)
}

// deployed is launched, with these grains deployed.
func deployed(t *testing.T, blueprint string, names ...string) (*server, environment) {
	t.Helper()
	s, env := launched(t, blueprint)
	s.deploy(names...)
	return s, env
}

func (s *server) tryLaunch(caller access.Caller, launch envs.Launch) error {
	return errOf(s.Envs.Launch(s.t.Context(), caller, launch))
}

func named(name string) func(*envs.Launch) { return func(l *envs.Launch) { l.Name = name } }

func withInput(name, text string) func(*envs.Launch) {
	return func(l *envs.Launch) { l.Inputs = map[string]json.RawMessage{name: json.RawMessage(text)} }
}

func (e environment) view() envs.Environment {
	e.t.Helper()
	return must(e.s.Envs.Get(e.t.Context(), alice, e.id))(e.t)
}

func (e environment) grain(name string) envs.Grain {
	e.t.Helper()
	for _, g := range e.view().Grains {
		if g.Name == name {
			return g
		}
	}
	e.t.Fatalf("there is no grain %s", name)
	return envs.Grain{}
}

// is checks every status, written as "launching: net=deployed app=queued".
func (e environment) is(want string) {
	e.t.Helper()
	view := e.view()
	got, reasons := view.Status+":", []string{view.Reason}
	for _, g := range view.Grains {
		got, reasons = got+" "+g.Name+"="+g.Status, append(reasons, g.Reason)
	}
	if got != want {
		e.t.Fatalf("got  %s\nwant %s\nreasons: %q", got, want, reasons)
	}
}

func (e environment) end(how teardown.End) {
	e.t.Helper()
	check(e.t, errOf(e.s.Teardown.End(e.t.Context(), alice, e.id, how)))
}

// tearDown ends the environment, and destroys these grains in this order.
func (e environment) tearDown(names ...string) {
	e.t.Helper()
	e.end(teardown.End{})
	e.s.destroy(names...)
}

func (e environment) cancel() {
	e.t.Helper()
	check(e.t, errOf(e.s.Envs.Cancel(e.t.Context(), alice, e.id)))
}

func (e environment) retry(what envs.Retry) {
	e.t.Helper()
	check(e.t, e.tryRetry(what))
}

func (e environment) tryRetry(what envs.Retry) error {
	return errOf(e.s.Envs.Retry(e.t.Context(), alice, e.id, what))
}

// passGate plans a grain, and approves that plan.
func (e environment) passGate(name, digest string) {
	e.t.Helper()
	e.s.claim(grain.Deploy, name).stopAtGate(digest)
	check(e.t, e.approve(name, digest))
}

func (e environment) approve(name, digest string) error {
	return errOf(e.s.Gates.Approve(e.t.Context(), alice, e.id, gates.Answer{Grain: name, Digest: digest}))
}

func (e environment) extend(by string) error {
	return errOf(e.s.Envs.Extend(e.t.Context(), alice, e.id, by))
}

func (e environment) state(name string) string {
	e.t.Helper()
	return string(must(e.s.Envs.State(e.t.Context(), alice, e.id, name))(e.t))
}

// history gives each event as its actor, grain, kind and message, less those that are empty.
func (e environment) history() []string {
	e.t.Helper()
	events := must(e.s.Envs.History(e.t.Context(), alice, e.id))(e.t)
	var lines []string
	for _, event := range events {
		line := strings.Join(strings.Fields(event.Actor+" "+event.Grain+" "+event.Kind), " ")
		if event.Message != "" {
			line += ": " + event.Message
		}
		lines = append(lines, line)
	}
	return lines
}

// count is the number of events that start with prefix.
func (e environment) count(prefix string) (n int) {
	e.t.Helper()
	for _, line := range e.history() {
		if strings.HasPrefix(line, prefix) {
			n++
		}
	}
	return n
}

func errOf[T any](_ T, err error) error { return err }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q lacks %q", text, part)
		}
	}
}

func failsWith(t *testing.T, err, kind error, parts ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want one that is %q", err, kind)
	}
	contains(t, err.Error(), parts...)
}

// allPages reads a list to its end.
func allPages[T any](t *testing.T, read func(cursor string) (paging.Page[T], error)) (items []T) {
	t.Helper()
	for cursor, more := "", true; more; more = cursor != "" {
		page := must(read(cursor))(t)
		items, cursor = append(items, page.Items...), page.Next
	}
	return items
}

// together makes n calls at once, and counts those that succeed. The others must fail with words, and be of the kind
// unless that is nil.
func together(t *testing.T, n int, kind error, words string, call func(i int) error) (succeeded int) {
	t.Helper()
	errs := make([]error, n)
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { errs[i] = call(i) })
	}
	calls.Wait()
	for _, err := range errs {
		if err == nil {
			succeeded++
		} else if kind != nil {
			failsWith(t, err, kind, words)
		} else {
			contains(t, err.Error(), words)
		}
	}
	return succeeded
}

func texts(values map[string]json.RawMessage) map[string]string {
	out := map[string]string{}
	for name, value := range values {
		out[name] = string(value)
	}
	return out
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

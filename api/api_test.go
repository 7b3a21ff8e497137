package api_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/torq-env/torq/api"
	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/store/storetest"
)

const (
	environments = "/spaces/default/environments"
	gated        = `spec_version: 2
inputs: {password: {sensitive: true, default: open-sesame}, count: {type: number, default: 1}}
grains: {my app: {kind: terraform, spec: {source: {path: .}, auto-approve: false}}}`
)

// fixture is a real engine behind the API. No agent runs; a test may play one.
type fixture struct {
	t        *testing.T
	engine   *engine.Engine
	records  *store.Store
	url      string
	client   *client.Client
	snapshot string
	stopped  chan struct{}
}

func TestMain(m *testing.M) { storetest.Main(m) }

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T, adjust ...func(*engine.Config, *api.Process)) *fixture {
	t.Parallel()
	f, log := &fixture{t: t, stopped: make(chan struct{})}, slog.New(slog.DiscardHandler)
	records, err := store.Open(t.Context(), storetest.Address(t), make([]byte, store.KeySize))
	check(t, err)
	t.Cleanup(func() { records.Close() })
	config := engine.Config{Mirrors: t.TempDir(), Log: log}
	process := api.Process{Log: log, Stop: func() { close(f.stopped) }, Stopping: func() bool { return false }}
	for _, change := range adjust {
		change(&config, &process)
	}
	f.records = records
	f.engine, err = engine.New(t.Context(), records, config)
	check(t, err)
	server := httptest.NewServer(api.New(f.engine, process))
	t.Cleanup(server.Close)
	f.url = server.URL
	f.client, err = client.New(client.Config{URL: server.URL + "/", Token: f.engine.Access.AdminToken()})
	tree := t.TempDir()
	check(t, err, os.WriteFile(filepath.Join(tree, "main.tf"), nil, 0o644))
	var archive bytes.Buffer
	f.snapshot, err = source.Pack(t.Context(), tree, &archive)
	check(t, err, f.client.UploadSnapshot(t.Context(), f.snapshot, &archive))
	return f
}

func (f *fixture) start(name string, inputs wire.Values) wire.Environment {
	f.t.Helper()
	env, err := f.client.Start(f.t.Context(), wire.LaunchRequest{
		Blueprint: "web", Name: name, Inputs: inputs,
		File: &wire.BlueprintFile{Path: "web.yaml", Content: []byte(gated), Snapshot: f.snapshot},
	})
	check(f.t, err)
	return env
}

// reachGate plays the agent of the next run, whose plan gets the digest "d1".
func (f *fixture) reachGate() {
	f.t.Helper()
	ctx, agent := f.t.Context(), f.engine.Dispatch.LocalSession()
	lease, err := agent.Claim(ctx, "request")
	check(f.t, err,
		agent.SavePlan(ctx, lease.Token, grain.Plan{Digest: "d1", JSON: json.RawMessage("{}"), Bundle: []byte("bundle")}),
		agent.Finish(ctx, lease.Token, grain.Result{Outcome: grain.Planned}))
}

type response struct {
	status      int
	contentType string
	body        string
}

// do sends a request for a path of the server. The headers are names and values in turn.
func (f *fixture) do(method, path, body string, headers ...string) *http.Response {
	f.t.Helper()
	request := must(http.NewRequestWithContext(f.t.Context(), method, f.url+path, strings.NewReader(body)))(f.t)
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	return must(http.DefaultClient.Do(request))(f.t)
}

func (f *fixture) read(reply *http.Response) response {
	f.t.Helper()
	defer reply.Body.Close()
	return response{reply.StatusCode, reply.Header.Get("Content-Type"), string(must(io.ReadAll(reply.Body))(f.t))}
}

func (f *fixture) call(authorization, method, path, body string) response {
	f.t.Helper()
	return f.read(f.do(method, "/api/v1"+path, body, "Authorization", authorization)) //nolint:bodyclose // read does
}

func (f *fixture) asAdmin(method, path, body string) response {
	f.t.Helper()
	return f.call("Bearer "+f.engine.Access.AdminToken(), method, path, body)
}

func TestEveryRouteNeedsTheToken(t *testing.T) {
	f := newFixture(t)
	token := f.engine.Access.AdminToken()
	for path, operations := range f.operations() {
		for method, node := range operations {
			var operation struct {
				Role string `yaml:"x-role"`
			}
			if check(t, node.Decode(&operation)); operation.Role == "anyone" {
				continue
			}
			for _, authorization := range []string{"", "Bearer", "Bearer wrong", "Basic " + token, "Bearer " + token + "x"} {
				got := f.call(authorization, strings.ToUpper(method), regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "x"), "")
				if got.status != http.StatusUnauthorized {
					t.Errorf("%s %s with %q: %d", method, path, authorization, got.status)
				}
			}
		}
	}
}

func TestMistakesAreProblemsThatChangeNothing(t *testing.T) {
	f := newFixture(t)
	f.start("demo", nil)
	f.reachGate()
	const demo, app = environments + "/demo", environments + "/demo/grains/my%20app"
	for _, test := range []struct {
		method, path, body string
		status             int
		detail             string
	}{
		{"GET", "/nowhere", "", 404, "no such route"},
		{"PATCH", demo, "", 405, "no such route"},
		{"GET", "/spaces/other/environments", "", 404, `no space "other"`},
		{"GET", environments + "/nope", "", 404, `no environment "nope"`},
		{"GET", environments + "?limit=0x", "", 400, "limit"},
		{"GET", environments + "?limit=501", "", 400, "from 1 to 500"},
		{"POST", environments, "", 400, `"blueprint" is required`},
		{"POST", environments, "{", 400, "not the JSON"},
		{"POST", environments, `{"blueprint": "web"} {}`, 400, "more after"},
		{"POST", demo + "/end", `{}, "release": true}`, 400, "more after"},
		{"POST", demo + "/end", `{}}, "release": true}`, 400, "more after"},
		{"POST", environments, `{"blueprint": 3}`, 400, `"blueprint" cannot be a JSON number`},
		{"POST", environments, `{"blueprint": "web"}`, 404, `no blueprint "web"`},
		{"POST", environments, `{"blueprint": "` + strings.Repeat("x", 16<<20) + `"}`, 413, "16 MiB"},
		{"POST", environments, `{"blueprint": "web", "file": {"path": "web.yaml", "content": "eDogMQ=="}}`, 400, "web.yaml:1:1"},
		{"PUT", "/spaces/default/snapshots/" + strings.Repeat("0", 64), "not an archive", 400, "snapshot"},
		{"POST", demo + "/end", `{"relase": true}`, 400, "relase"},
		{"DELETE", demo + "?release=true", "", 400, "takes no query"},
		{"POST", demo + "/extend", `{"duration": "soon"}`, 400, "soon"},
		{"POST", demo + "/retry", "", 409, "nothing to retry"},
		{"POST", app + "/approve", `{"digets": "d2"}`, 400, "digets"},
		{"POST", app + "/approve", `{"digest": "d2"}`, 409, "d1"},
		{"POST", app + "/approve", `{"digest": ""}`, 409, "names no plan"},
		{"POST", app + "/approve", `{"digest": null}`, 409, "names no plan"},
		{"POST", demo + "/grains/other/approve", "", 404, "my app"},
		{"GET", app + "/state", "", 404, "no state"},
	} {
		got := f.asAdmin(test.method, test.path, test.body)
		var problem wire.Problem
		check(t, json.Unmarshal([]byte(got.body), &problem))
		if got.status != test.status || problem.Status != test.status || got.contentType != "application/problem+json" ||
			problem.Title == "" || !strings.Contains(problem.Detail, test.detail) {
			t.Errorf("%s %s: %+v", test.method, test.path, got)
		}
	}
	live, err := f.client.Environments(t.Context(), wire.ListEnvironmentsParams{All: true})
	if err != nil || len(live) != 1 || live[0].Status != wire.AwaitingApproval {
		t.Errorf("afterwards: %+v, %v", live, err)
	}
}

func TestApproveWatchAndDelete(t *testing.T) {
	f := newFixture(t)
	env := f.start("50% off?", wire.Values{"count": json.RawMessage("123456789012345678")})
	if string(env.Inputs["password"]) != `"***"` || string(env.Inputs["count"]) != "123456789012345678" {
		t.Errorf("inputs: %s", env.Inputs)
	}
	watched := make(chan wire.Environment)
	go func() {
		seen, err := env, error(nil)
		for err == nil && seen.Status == wire.Launching {
			seen, err = f.client.Watch(t.Context(), seen)
		}
		watched <- seen
	}()
	f.reachGate()
	if seen := <-watched; seen.Grains["my app"].PlanDigest != "d1" {
		t.Fatalf("watched: %+v", seen)
	}

	approved, err := f.client.Approve(t.Context(), env.Name, "my app", wire.Verdict{Digest: "d1"})
	if err != nil || approved.Grains["my app"].Status != wire.GrainQueued {
		t.Fatalf("approved: %+v, %v", approved, err)
	}
	var refusal *client.Error
	if _, err := f.client.Approve(t.Context(), env.ID, "my app", wire.Verdict{Digest: "d1"}); !errors.As(err, &refusal) || refusal.Status != http.StatusConflict {
		t.Errorf("a second approval: %v", err)
	}
	if got := f.asAdmin(http.MethodDelete, environments+"/"+env.ID, ""); got.status != http.StatusAccepted || !strings.Contains(got.body, `"status":"ended"`) {
		t.Errorf("delete: %+v", got)
	}
}

func TestListsArePaged(t *testing.T) {
	f := newFixture(t)
	if got := f.asAdmin(http.MethodGet, environments, "").body; got != `{"items":[],"next":""}`+"\n" {
		t.Errorf("an empty list: %s", got)
	}
	for range 101 {
		f.start("", nil)
	}
	page := get[wire.EnvironmentPage](f, environments+"?limit=2")
	if len(page.Items) != 2 || page.Next == "" {
		t.Errorf("a page has %d items, and next %q", len(page.Items), page.Next)
	}
	all, err := f.client.Environments(t.Context(), wire.ListEnvironmentsParams{})
	ids := map[string]bool{}
	for _, env := range all {
		ids[env.ID] = true
	}
	if err != nil || len(all) != 101 || len(ids) != 101 {
		t.Errorf("the client got %d environments, %d of them different: %v", len(all), len(ids), err)
	}
}

func TestStopIfIdleSparesRuns(t *testing.T) {
	f := newFixture(t)
	f.start("demo", nil)
	if _, err := f.client.StopServer(t.Context(), wire.StopRequest{IfIdle: true}); err == nil {
		t.Fatal("it stopped with a run in flight")
	}
	f.reachGate()
	status, err := f.client.StopServer(t.Context(), wire.StopRequest{IfIdle: true})
	if err != nil || len(status.Environments) != 1 {
		t.Fatalf("got %+v, %v", status, err)
	}
	<-f.stopped
}

func TestClientSaysWhenTheServerIsNotTorq(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	c := must(client.New(client.Config{URL: other.URL}))(t)
	if _, err := c.Server(t.Context()); err == nil || !strings.Contains(err.Error(), "check the URL") {
		t.Errorf("got %v", err)
	}
}

// get decodes what an admin reads at a path.
func get[T any](f *fixture, path string) (value T) {
	f.t.Helper()
	check(f.t, json.Unmarshal([]byte(f.asAdmin(http.MethodGet, path, "").body), &value))
	return value
}

// operations returns those of the served description, by path and method.
func (f *fixture) operations() map[string]map[string]yaml.Node {
	f.t.Helper()
	var description struct {
		Paths map[string]map[string]yaml.Node
	}
	check(f.t, yaml.Unmarshal([]byte(f.asAdmin(http.MethodGet, "/openapi.yaml", "").body), &description))
	if len(description.Paths) == 0 {
		f.t.Fatal("the served description has no paths")
	}
	for _, operations := range description.Paths {
		delete(operations, "parameters")
	}
	return description.Paths
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }

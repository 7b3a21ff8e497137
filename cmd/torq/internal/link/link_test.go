package link

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/torq-env/torq/api"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/store"
)

const state = `{"version":4,"lineage":"one","serial":1}`

var admin = access.Caller{Name: "admin", Space: "default", Roles: map[string]access.Role{access.AllSpaces: access.Admin}}

// world is a real engine behind the API, with one run queued for the agent "edge".
type world struct {
	t        *testing.T
	engine   *engine.Engine
	handler  http.Handler
	url      string
	snapshot string
	edge     *Link
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w, ctx, log := &world{t: t}, t.Context(), slog.New(slog.DiscardHandler)
	records, err := store.Open(ctx, filepath.Join(t.TempDir(), "torq.db"), make([]byte, store.KeySize))
	check(t, err)
	t.Cleanup(func() { records.Close() })
	// The clock stands still, so that no lease runs out.
	now := time.Now()
	w.engine, err = engine.New(ctx, records, engine.Config{Mirrors: t.TempDir(), Log: log, Lease: 30 * time.Millisecond, Now: func() time.Time { return now }})
	check(t, err)
	w.handler = api.New(w.engine, api.Process{Log: log, Version: "1.2.3", Stopping: func() bool { return false }})
	w.url = w.serve(w.handler.ServeHTTP)
	w.edge = w.agent("default", "edge")

	tree := t.TempDir()
	check(t, os.WriteFile(filepath.Join(tree, "main.tf"), nil, 0o600))
	var archive bytes.Buffer
	w.snapshot, err = source.Pack(ctx, tree, &archive)
	check(t, errors.Join(err, w.engine.Sources.AddSnapshot(ctx, admin, w.snapshot, &archive)))
	check(t, errOf(w.engine.Envs.Launch(ctx, admin, envs.Launch{
		Blueprint: "web", File: "web.yaml", Snapshots: map[string]string{"": w.snapshot},
		Source: []byte("spec_version: 2\ngrains: {app: {kind: terraform, spec: {source: {path: .}, agent: {name: edge}}}}"),
	})))
	return w
}

func (w *world) serve(handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	w.t.Cleanup(server.Close)
	return server.URL
}

func (w *world) agent(space, name string) *Link {
	made, err := w.engine.Agents.Create(w.t.Context(), admin.In(space), agents.Request{Name: name})
	check(w.t, err)
	l := connect(name, made.Token, w.url)
	check(w.t, errOf(l.Announce(w.t.Context())))
	return l
}

func connect(name, token string, servers ...string) *Link {
	return &Link{
		Servers: func() []string { return servers }, Token: token, HTTP: &http.Client{Transport: &http.Transport{}},
		Self: grain.Presence{Process: "process", Agent: name, MaxRuns: 1},
	}
}

// applying claims the run, and uploads a state.
func (w *world) applying() (token string) {
	ctx := w.t.Context()
	lease, err := w.edge.Claim(ctx, "request")
	check(w.t, err)
	check(w.t, protocol.ClaimState.Send(ctx, leased{w.edge, lease.Token}, grain.StateClaim{Backend: grain.Backend{Type: grain.ManagedBackend}}))
	check(w.t, protocol.BeginApply.Send(ctx, leased{w.edge, lease.Token}, grain.Intent{}))
	check(w.t, protocol.PutState.Send(ctx, leased{w.edge, lease.Token}, []byte(state)))
	return lease.Token
}

// leased makes calls about one run, as an agent does.
type leased struct {
	link  *Link
	token string
}

func (l leased) Send(ctx context.Context, exchange protocol.Exchange) error {
	return l.link.Send(ctx, l.token, exchange)
}

func errOf[T any](_ T, err error) error { return err }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fails checks an error's text, and whether an agent would take it as the last word.
func fails(t *testing.T, err error, final bool, text string) {
	t.Helper()
	var refusal *grain.Refusal
	if err == nil || !strings.Contains(err.Error(), text) || final != (errors.As(err, &refusal) || errors.Is(err, grain.ErrLeaseGone)) {
		t.Fatalf("got the error %#v; want one with %q, final: %t", err, text, final)
	}
}

func TestARunCrossesTheWire(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	lease, err := w.edge.Claim(ctx, "request")
	check(t, err)
	if none, err := protocol.State.Get(ctx, leased{w.edge, lease.Token}); none != nil || err != nil {
		t.Fatalf("a new grain has the state %q, %v", none, err)
	}
	scan := func(archive io.Reader) error { return errOf(source.Scan(archive, w.snapshot)) }
	check(t, w.edge.ReadSnapshot(ctx, lease.Token, w.snapshot, scan))
	fails(t, w.edge.ReadSnapshot(ctx, lease.Token, strings.Repeat("0", 64), scan), true, "no source")
	fails(t, protocol.BeginApply.Send(ctx, leased{w.edge, lease.Token}, grain.Intent{}), true, "claimed no state")
	fails(t, errOf(protocol.PlanBundle.Get(ctx, leased{w.edge, lease.Token})), true, "no plan is approved")
	token := w.applying()
	if stored, err := protocol.State.Get(ctx, leased{w.edge, token}); string(stored) != state {
		t.Fatalf("the state is %q, %v", stored, err)
	}
	fails(t, protocol.AppendLog.Send(ctx, leased{w.edge, token}, []grain.LogChunk{{Text: strings.Repeat("x", 16<<20)}}), true, "limit of 16 MiB")
	check(t, errOf(protocol.Renew.Get(ctx, leased{w.edge, token})))
	check(t, protocol.Finish.Send(ctx, leased{w.edge, token}, grain.Result{Outcome: grain.Succeeded}))
	fails(t, errOf(protocol.Renew.Get(ctx, leased{w.edge, token})), true, "no longer expects")
}

func TestATokenReachesOnlyItsOwn(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	check(t, w.engine.Spaces.Create(ctx, admin.In(access.AllSpaces), "other"))
	strangers := []*Link{w.agent("default", "second"), w.agent("other", "edge")}
	for _, stranger := range strangers {
		if lease, err := stranger.poll(ctx, "request", 0); lease.Token != "" || err != nil {
			t.Fatalf("a stranger claims %v, %v", lease, err)
		}
	}
	token := w.applying()
	for _, stranger := range strangers {
		if lease, _ := stranger.poll(ctx, "request", 0); lease.Token != "" {
			t.Fatal("a stranger repeats the claim")
		}
		for _, err := range []error{
			errOf(protocol.State.Get(ctx, leased{stranger, token})), errOf(protocol.PlanBundle.Get(ctx, leased{stranger, token})), errOf(protocol.Renew.Get(ctx, leased{stranger, token})),
			stranger.ReadSnapshot(ctx, token, w.snapshot, nil), protocol.PutState.Send(ctx, leased{stranger, token}, []byte(state)),
			protocol.AppendLog.Send(ctx, leased{stranger, token}, nil), protocol.Progress.Send(ctx, leased{stranger, token}, grain.Progress{}),
			protocol.ClaimState.Send(ctx, leased{stranger, token}, grain.StateClaim{}), protocol.SavePlan.Send(ctx, leased{stranger, token}, grain.Plan{}),
			protocol.BeginApply.Send(ctx, leased{stranger, token}, grain.Intent{}), protocol.Finish.Send(ctx, leased{stranger, token}, grain.Result{}),
		} {
			fails(t, err, true, "no longer expects")
		}
	}
	fails(t, errOf(protocol.State.Get(ctx, leased{connect("edge", w.engine.Access.AdminToken(), w.url), token})), false, "not an agent's")

	list, reply := httptest.NewRequest(http.MethodGet, "/api/v1/spaces/default/environments", nil), httptest.NewRecorder()
	list.Header.Set("Authorization", "Bearer "+w.edge.Token)
	if w.handler.ServeHTTP(reply, list); reply.Code != http.StatusUnauthorized {
		t.Fatalf("the REST API answers an agent with %d", reply.Code)
	}
}

func TestAProxyNeverHasTheLastWord(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	token := w.applying()
	for _, status := range []int{200, 204, 307, 401, 404, 409, 410, 413, 502} {
		proxy := w.serve(func(reply http.ResponseWriter, r *http.Request) { http.Redirect(reply, r, w.url+r.URL.Path, status) })
		l := connect("edge", w.edge.Token, proxy)
		for _, err := range []error{errOf(protocol.State.Get(ctx, leased{l, token})), protocol.PutState.Send(ctx, leased{l, token}, []byte(state)), protocol.Finish.Send(ctx, leased{l, token}, grain.Result{})} {
			fails(t, err, false, "not as torq would")
		}
	}
	emptying := w.serve(func(reply http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		w.handler.ServeHTTP(whole, r)
		maps.Copy(reply.Header(), whole.Header())
	})
	fails(t, errOf(protocol.State.Get(ctx, leased{connect("edge", w.edge.Token, emptying), token})), false, "cut short")

	check(t, w.engine.Agents.Remove(ctx, admin, "edge", true))
	fails(t, protocol.PutState.Send(ctx, leased{w.edge, token}, []byte(state)), false, "wrong or revoked")
}

func TestASilentServerGivesWayToTheNext(t *testing.T) {
	w := newWorld(t)
	token := w.applying()
	silent := w.serve(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	l := connect("edge", w.edge.Token, silent, w.url)
	fails(t, errOf(l.fetch(t.Context(), request{name: "state", lease: token, silence: time.Millisecond})), false, "went silent")
	check(t, errOf(protocol.State.Get(t.Context(), leased{l, token})))
}

func TestAClaimWhoseReplyIsLostStrandsNothing(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	var lost atomic.Bool
	lossy := connect("edge", w.edge.Token, w.serve(func(reply http.ResponseWriter, r *http.Request) {
		if lost.CompareAndSwap(false, true) {
			w.handler.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		w.handler.ServeHTTP(reply, r)
	}))
	fails(t, errOf(lossy.Claim(ctx, "request")), false, "EOF")
	for _, again := range []func(context.Context, string) (grain.Lease, error){lossy.Claim, lossy.Withdraw} {
		if lease, err := again(ctx, "request"); lease.Run.Grain != "app" {
			t.Fatalf("asked again, the claim gives %v, %v", lease, err)
		}
	}
}

func TestAClaimThatArrivesAfterItsWithdrawalGetsNothing(t *testing.T) {
	w := newWorld(t)
	check(t, errOf(w.edge.Withdraw(t.Context(), "request")))
	if lease, err := w.edge.poll(t.Context(), "request", 0); lease.Token != "" || err != nil {
		t.Fatalf("the claim gives %v, %v", lease, err)
	}
}

func TestAnotherProtocolIsNamed(t *testing.T) {
	w := newWorld(t)
	newer := w.serve(func(reply http.ResponseWriter, _ *http.Request) { reply.Header().Set("Torq-Protocol", "99") })
	err := errOf(connect("edge", w.edge.Token, newer, w.serve(http.NotFound)).Announce(t.Context()))
	if fails(t, err, false, "version 99 of the agent protocol, and this agent version 2"); !Unwelcome(err) {
		t.Fatal("the agent would go on trying")
	}
	check(t, errOf(connect("edge", w.edge.Token, newer, w.url).Announce(t.Context())))

	reply := httptest.NewRecorder()
	w.handler.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/agent/v99/announce", nil))
	if reply.Code != http.StatusUpgradeRequired || !strings.Contains(reply.Body.String(), "(torq 1.2.3) speaks version 2") {
		t.Fatalf("a newer agent is told %d %s", reply.Code, reply.Body)
	}
}

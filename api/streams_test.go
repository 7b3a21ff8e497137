package api_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/torq-env/torq/api"
	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/grain"
)

// open returns once the reply's headers are there, and then reads the rest on demand.
func (f *fixture) open(token, path string, headers ...string) (rest func() string) {
	f.t.Helper()
	reply := f.do(http.MethodGet, path, "", append(headers, "Authorization", "Bearer "+token)...) //nolint:bodyclose // rest does
	return func() string { return f.read(reply).body }
}

const demoPath = "/api/v1" + environments + "/demo"

func TestLogStreamResumesWithNothingLostOrRepeated(t *testing.T) {
	f := newFixture(t)
	f.start("demo", nil)
	ctx, agent := t.Context(), f.engine.Dispatch.LocalSession()
	lease, err := agent.Claim(ctx, "request")
	check(t, err)
	var want, got []string
	for i := range 100 {
		want = append(want, fmt.Sprintf("line %d\n\nevent: done\n", i))
	}
	written := make(chan error, 1)
	go func() {
		var err error
		for i, text := range want {
			err = errors.Join(err, agent.AppendLog(ctx, lease.Token, []grain.LogChunk{{Seq: i, Stream: grain.Note, Text: text}}))
		}
		written <- errors.Join(err, agent.Finish(ctx, lease.Token, grain.Result{Outcome: grain.Failed}))
	}()

	hangUp := errors.New("hang up")
	var params wire.StreamLogParams
	for err = hangUp; errors.Is(err, hangUp); {
		err = f.client.StreamLog(ctx, "demo", params, func(id int64, entry wire.LogEntry) error {
			if got, params.After = append(got, entry.Text), id; len(got)%23 == 0 {
				return hangUp
			}
			return nil
		})
	}
	if check(t, err, <-written); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	tail := f.open(f.engine.Access.AdminToken(), demoPath+"/logs/stream?after=1", "Last-Event-ID", "99")()
	if !strings.HasPrefix(tail, "id: 100\nevent: log\ndata: {") || !strings.HasSuffix(tail, "}\n\nevent: done\ndata: {}\n\n") || strings.Count(tail, "id: ") != 1 {
		t.Errorf("after Last-Event-ID: %q", tail)
	}
	var refusal *client.Error
	if err := f.client.StreamLog(ctx, "demo", wire.StreamLogParams{Grain: "nope"}, nil); !errors.As(err, &refusal) || refusal.Status != http.StatusNotFound {
		t.Errorf("an unknown grain: %v", err)
	}
}

func TestEnvironmentStreamFollowsToTheEnd(t *testing.T) {
	f := newFixture(t)
	f.start("demo", nil)
	var seen []wire.EnvironmentStatus
	var last int64
	check(t, f.client.StreamEnvironment(t.Context(), "demo", wire.StreamEnvironmentParams{}, func(id int64, env wire.Environment) (err error) {
		if id <= last || id != env.Sequence || string(env.Inputs["password"]) != `"***"` {
			t.Errorf("after %d came %d: %+v", last, id, env)
		}
		if last = id; slices.Contains(seen, env.Status) {
			return nil
		}
		switch seen = append(seen, env.Status); env.Status {
		case wire.Launching:
			f.reachGate()
		case wire.AwaitingApproval:
			_, err = f.client.End(t.Context(), env.ID, wire.EndRequest{})
			f.start("demo", nil)
		}
		return err
	}))
	if !slices.Equal(seen, []wire.EnvironmentStatus{wire.Launching, wire.AwaitingApproval, wire.Ended}) {
		t.Errorf("saw %v", seen)
	}
}

func TestStreamEndsWithItsToken(t *testing.T) {
	for name, happen := range map[string]func(*fixture, *atomic.Int64){
		"revoked": func(f *fixture, _ *atomic.Int64) { f.asAdmin(http.MethodDelete, "/spaces/default/tokens/reader", "") },
		"expired": func(_ *fixture, ahead *atomic.Int64) { ahead.Store(int64(time.Minute)) },
	} {
		t.Run(name, func(t *testing.T) {
			var ahead atomic.Int64
			f := newFixture(t, func(c *engine.Config, _ *api.Process) {
				c.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
			})
			env, token := f.start("demo", nil), f.tokenFor("reader", access.Viewer)
			rest := f.open(token, fmt.Sprint(demoPath, "/events?after=", env.Sequence))
			happen(f, &ahead)
			f.reachGate()
			if got := rest(); !strings.HasPrefix(got, ": heartbeat\n\nevent: problem\n") || !strings.Contains(got, `"status":401`) {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestStreamsEndOnAStop(t *testing.T) {
	f := newFixture(t)
	f.start("demo", nil)
	status, log := f.open(f.engine.Access.AdminToken(), demoPath+"/events"), f.open(f.engine.Access.AdminToken(), demoPath+"/logs/stream")
	f.engine.Changes.EndWaits()
	for _, got := range []string{status(), log()} {
		if !strings.Contains(got, `"status":503`) || strings.Contains(got, "event: done") {
			t.Errorf("got %q", got)
		}
	}
}

// tokenFor makes a token of the default space that lasts a minute.
func (f *fixture) tokenFor(name string, role access.Role) string {
	f.t.Helper()
	admin := must(f.engine.Access.Authenticate(f.t.Context(), f.engine.Access.AdminToken()))(f.t)
	token, err := f.engine.Access.CreateToken(f.t.Context(), admin.In("default"), access.TokenRequest{Name: name, Role: role, Duration: "1m"})
	check(f.t, err)
	return token.Secret
}

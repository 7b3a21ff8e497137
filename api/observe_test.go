package api_test

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/torq-env/torq/api"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine"
)

func mentions(t *testing.T, text string, want bool, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) != want {
			t.Errorf("%q: want %t in\n%s", part, want, text)
		}
	}
}

func TestReadinessFollowsTheStopAndTheDatabase(t *testing.T) {
	var stopping atomic.Bool
	f := newFixture(t, func(_ *engine.Config, p *api.Process) { p.Stopping = stopping.Load })
	mentions(t, f.open("", "/readyz")(), true, "ok\n")
	stopping.Store(true)
	mentions(t, f.open("", "/readyz")(), true, `"status":503`, "stopping")
	stopping.Store(false)
	check(t, f.records.Close())
	mentions(t, f.open("", "/readyz")(), true, `"status":503`, "database")
	mentions(t, f.open("", "/healthz")(), true, "ok\n")
}

func TestMetricsCountAndNameNothing(t *testing.T) {
	f := newFixture(t)
	env := f.start("marker-a", nil)
	f.start("marker-b", nil)
	f.reachGate()
	f.asAdmin(http.MethodGet, environments+"/marker-c", "")
	f.asAdmin("MARKER", "/marker-d", "")
	f.open("", "/marker-e")()
	metrics := f.open("", "/metrics")()
	mentions(t, metrics, true,
		`torq_environments{status="awaiting_approval"} 1`, `torq_environments{status="launching"} 1`, `torq_environments{status="active"} 0`,
		`torq_environment_status_changes_total{status="launching"} 2`, `torq_runs{state="queued"} 1`, `torq_runs{state="running"} 0`,
		`torq_run_duration_seconds_count{action="deploy",outcome="planned"} 1`,
		`torq_http_request_duration_seconds_count{method="GET",route="/api/v1/spaces/:space/environments/:id",status="404"} 1`,
		"torq_sync_failures_total 0", "torq_delivery_failures_total 0", "go_goroutines", "process_cpu_seconds_total")
	mentions(t, strings.ToLower(metrics), false, "marker", env.ID, "default")
}

func TestLogHasRequestsAndPanicsAndNoSecret(t *testing.T) {
	file := must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	defer file.Close()
	f := newFixture(t, func(c *engine.Config, p *api.Process) {
		c.Log = slog.New(slog.NewTextHandler(file, nil))
		p.Log, p.Stop = c.Log, func() { panic("a bug") }
	})
	f.start("demo", wire.Values{"password": []byte(`"marker"`)})
	f.reachGate()
	f.call("Bearer marker", http.MethodGet, environments+"?token=marker", "")
	f.asAdmin(http.MethodGet, environments+"/demo?wait=1", "")
	f.open("", "/healthz")()
	if got := f.asAdmin(http.MethodPost, "/server/stop", ""); got.status != http.StatusInternalServerError ||
		got.contentType != "application/problem+json" || strings.Contains(got.body, "a bug") {
		t.Errorf("a panic gave %+v", got)
	}
	log := must(os.ReadFile(file.Name()))(t)
	mentions(t, string(log), true,
		"method=POST route=/api/v1/spaces/:space/environments status=202 caller=admin duration=", `status=401 caller=""`,
		"name=demo from=launching to=awaiting_approval", "panic: a bug", "route=/api/v1/server/stop status=500")
	mentions(t, string(log), false, "marker", f.engine.Access.AdminToken(), "healthz", "environments/:id")
}

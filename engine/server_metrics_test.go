package engine_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

// sample is a counter's value, or a histogram's sum, by its name and its labels' values.
func (s *server) sample(name string, labels ...string) float64 {
	s.t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(s.Metrics()...)
	problems, err := testutil.GatherAndLint(registry)
	check(s.t, err)
	equal(s.t, problems, nil)
	families, err := registry.Gather()
	check(s.t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			var values []string
			for _, label := range metric.GetLabel() {
				values = append(values, label.GetValue())
			}
			if family.GetName() == name && strings.Join(values, " ") == strings.Join(labels, " ") {
				return metric.GetCounter().GetValue() + metric.GetHistogram().GetSampleSum()
			}
		}
	}
	return -1
}

func TestRunsAreTimedWithOrWithoutAReport(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.launch(single)
	s.pass(time.Minute)
	s.claim(grain.Deploy, "app")
	s.pass(3 * time.Second)
	run := s.claim(grain.Deploy, "app")
	s.jump(10 * time.Millisecond)
	run.fail("no quota")
	equal(t, s.sample("torq_run_duration_seconds", "deploy", "unreported"), 3)
	equal(t, s.sample("torq_run_duration_seconds", "deploy", "failed"), 0.01)
}

func TestAFailedSyncIsCounted(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	repo, _ := s.newRepo("v1", map[string]string{"blueprints/web.yaml": single})
	s.connect("infra", repo)
	check(t, os.RemoveAll(repo.Dir))
	failsWith(t, errOf(s.Catalog.SyncRepository(t.Context(), alice, "infra")), fault.ErrRefused)
	equal(t, s.sample("torq_sync_failures_total"), 1)
}

func TestLoadTellsTheRunsThatAStopWaitsFor(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	far := s.createAgent("far").start()
	for _, agent := range []string{"local", "far", "far", "far"} {
		s.launch(on("{name: " + agent + "}"))
	}
	s.claim(grain.Deploy, "app")
	far.takes("app")
	far.takes("app")
	load, err := s.Load(t.Context())
	check(t, err)
	equal(t, []int{load.Runs, load.RunsHere, load.RunsElsewhere}, []int{4, 1, 2})
}

func TestLoadCountsLiveEnvironmentsAndRuns(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.launch(single).end(teardown.End{})
	env := s.launch(blueprintOf("", module("lost", ""), module("held", ""), module("queued", "")), named("demo"))
	s.claim(grain.Deploy, "lost").apply()
	s.pass(lease)
	s.claim(grain.Deploy, "held")
	load, err := s.Load(t.Context())
	check(t, err)
	equal(t, load, engine.Load{Live: []engine.LiveEnvironment{{ID: env.id, Name: "demo", Status: "launching", ExpiresAt: epoch.Add(lifetime)}}, Runs: 2, RunsHere: 1})
}

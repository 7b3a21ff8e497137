package engine_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// sample is a counter's value, or a histogram's sum, by its name and its labels' values.
func (s *server) sample(name string, labels ...string) float64 {
	s.t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(s.Metrics()...)
	equal(s.t, must(testutil.GatherAndLint(registry))(s.t), nil)
	for _, family := range must(registry.Gather())(s.t) {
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
	s := parallelServer(t)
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
	s := parallelServer(t)
	repo, _ := s.newInfra("v1", map[string]string{"blueprints/web.yaml": single})
	check(t, os.RemoveAll(repo.Dir))
	failsWith(t, s.sync(), fault.ErrRefused)
	equal(t, s.sample("torq_sync_failures_total"), 1)
}

func TestLoadTellsTheRunsThatAStopWaitsFor(t *testing.T) {
	s := parallelServer(t)
	far := s.createAgent("far").start()
	for _, agent := range []string{"local", "far", "far", "far"} {
		s.launch(on("{name: " + agent + "}"))
	}
	s.claim(grain.Deploy, "app")
	far.takes("app")
	far.takes("app")
	load := must(s.Load(t.Context()))(t)
	equal(t, []int{load.Runs, load.RunsHere, load.RunsElsewhere}, []int{4, 1, 2})
}

func TestLoadCountsLiveEnvironmentsAndRuns(t *testing.T) {
	s := parallelServer(t)
	s.launch(single).end(teardown.End{})
	env := s.launch(blueprintOf("", module("lost", ""), module("held", ""), module("queued", "")), named("demo"))
	s.claim(grain.Deploy, "lost").apply()
	s.pass(lease)
	s.claim(grain.Deploy, "held")
	load := must(s.Load(t.Context()))(t)
	equal(t, load, engine.Load{Live: []engine.LiveEnvironment{{ID: env.id, Name: "demo", Status: "launching", ExpiresAt: epoch.Add(lifetime)}}, Runs: 2, RunsHere: 1})
}

// deployWithTraces deploys app, from a snapshot of its own, with a log and a plan.
func (s *server) deployWithTraces(name, blueprint string) (env environment, snapshot string, run job) {
	s.t.Helper()
	snapshot = s.upload("module/main.tf", name)
	env = s.launch(blueprint, func(l *envs.Launch) { l.Name, l.Snapshots = name, map[string]string{"": snapshot} })
	run = s.claim(grain.Deploy, "app")
	check(s.t, run.session().AppendLog(s.t.Context(), run.token, []grain.LogChunk{{Stream: grain.Stdout, Text: "applying\n"}}))
	run.save("plan")
	return env, snapshot, run.apply("thing")
}

func (s *server) stores(snapshot string) bool {
	s.t.Helper()
	_, err := s.records.Snapshot(s.t.Context(), snapshot)
	if !errors.Is(err, store.ErrNotFound) {
		check(s.t, err)
	}
	return err == nil
}

func (s *server) pruneAfter(wait time.Duration) {
	s.t.Helper()
	s.jump(wait)
	check(s.t, s.Prune(s.t.Context()))
}

func (e environment) keeps(snapshot string) {
	e.t.Helper()
	log, err := e.s.Envs.Log(e.t.Context(), alice, e.id, "", 0, 0)
	check(e.t, errors.Join(err, errOf(e.s.Gates.Plan(e.t.Context(), alice, e.id, "app"))))
	equal(e.t, len(log.Entries), 1)
	equal(e.t, e.s.stores(snapshot), true)
}

func TestAnEndedEnvironmentIsPrunedAndSaysSo(t *testing.T) {
	s := parallelServer(t)
	env, snapshot, run := s.deployWithTraces("old", single)
	run.succeed(nil)
	env.tearDown("app")
	s.pruneAfter(engine.DefaultRetention)
	env.keeps(snapshot)

	s.jump(time.Minute)
	s.inBackground(func() bool { return !s.stores(snapshot) })
	const says = "the logs and plans of old are no longer kept: it ended on 2026-01-05, and the server's retention removed them on 2026-02-04"
	failsWith(t, errOf(s.Envs.Log(t.Context(), alice, env.id, "", 0, 0)), fault.ErrNotFound, says)
	failsWith(t, errOf(s.Gates.Plan(t.Context(), alice, env.id, "app")), fault.ErrNotFound, says)
	equal(t, must(s.Envs.LogTail(t.Context(), alice, env.id, "", 0, 0))(t), envs.Tail{Pruned: says})

	s.pruneAfter(time.Hour)
	equal(t, env.count("pruned"), 1)
	env.is("ended: app=destroyed")
	contains(t, env.state("app"), "lineage")
}

func TestWhatMayStillHoldResourcesIsNeverPruned(t *testing.T) {
	t.Parallel()
	endAs := func(how teardown.End) func(environment, job) {
		return func(env environment, run job) { run.succeed(nil); env.end(how) }
	}
	for name, c := range map[string]struct {
		blueprint, want string
		then            func(environment, job)
	}{
		"live":     {single, "active: app=deployed", func(_ environment, run job) { run.succeed(nil) }},
		"released": {single, "ended: app=deployed", endAs(teardown.End{Release: true})},
		"forced":   {single, "ended: app=deployed", endAs(teardown.End{Force: true})},
		"standing": {blueprintOf("", module("app", "", "mode: no-termination")), "ended: app=deployed", endAs(teardown.End{})},
		"named":    {blueprintOf("", module("app", "", "provisioner-id: shared")), "ended: app=deployed", endAs(teardown.End{})},
		"undestroyed": {single, "end_failed: app=failed", func(env environment, run job) {
			endAs(teardown.End{})(env, run)
			env.s.claim(grain.Destroy, "app").fail("in use")
		}},
		"lost": {single, "ended: app=pending", func(env environment, _ job) {
			env.s.pass(lease)
			env.end(teardown.End{Force: true})
		}},
		"recovered": {single, "ended: app=destroyed", func(env environment, run job) {
			refused(env.t, run.put(stateOf("another", 1)), "recovery version")
			run.fail("its state was refused")
			env.tearDown("app")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallelServer(t)
			env, snapshot, run := s.deployWithTraces(name, c.blueprint)
			c.then(env, run)
			env.is(c.want)
			s.pruneAfter(10 * engine.DefaultRetention)
			env.keeps(snapshot)
		})
	}
}

func TestRetentionHoldsUntilItIsSetAgain(t *testing.T) {
	s := parallelServer(t)
	check(t, s.SetRetention(t.Context(), engine.Forever))
	s.restart(0)
	s.pruneAfter(100 * engine.DefaultRetention)
	equal(t, s.stores(s.snapshot), true)

	check(t, s.SetRetention(t.Context(), 2*time.Hour))
	unused, asked := s.upload("unused"), s.upload("asked for")
	s.pruneAfter(90 * time.Minute)
	has := must(s.Sources.HasSnapshot(t.Context(), alice, asked))(t)
	equal(t, []bool{has, s.stores(s.snapshot), s.stores(unused)}, []bool{true, false, true})
	s.pruneAfter(90 * time.Minute)
	equal(t, []bool{s.stores(unused), s.stores(asked)}, []bool{false, true})
}

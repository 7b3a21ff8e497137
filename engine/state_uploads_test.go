package engine_test

import (
	"testing"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

func TestOnlyAWholeNewerStateBecomesTheCurrentOne(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(single)
	run := s.claim(grain.Deploy, "app").apply("a")
	newest := stateOf(run.Instance, 5, "a", "b")
	check(t, run.put(newest))
	check(t, run.put(newest))

	for _, torn := range []string{"", "{}", newest[:len(newest)/2]} {
		refused(t, run.put(torn), "not a whole")
	}
	equal(t, env.count("app warning"), 0)
	refused(t, run.put(stateOf(run.Instance, 4, "a")), "recovery version")
	refused(t, run.put(stateOf("another", 6)), "recovery version")
	equal(t, env.count("app warning: a state was kept as a recovery version"), 2)
	equal(t, env.state("app"), newest)
	equal(t, env.grain("app").Resources, []string{"terraform_data.a", "terraform_data.b"})
}

func TestAReplacedRunsStateIsOnlyARecoveryVersion(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(single)
	replaced := s.claim(grain.Deploy, "app").apply("a")
	s.pass(lease)
	env.retry(envs.Retry{Grain: "app", AgentIsDead: true})
	s.claim(grain.Deploy, "app").apply("a", "b").succeed(nil)

	failsWith(t, replaced.put(stateOf(replaced.Instance, 9, "late")), grain.ErrLeaseGone)
	equal(t, env.state("app"), stateOf(replaced.Instance, 2, "a", "b"))
	equal(t, env.count("app warning: a state was kept as a recovery version"), 1)
}

func TestResourcesInARefusedStateAreNotForgotten(t *testing.T) {
	t.Parallel()
	for upload, want := range map[string]string{
		stateOf("another", 1, "stray"): "end_failed: app=destroyed",
		stateOf("another", 1):          "ended: app=destroyed",
		stateOf("ours", 1, "a"):        "ended: app=destroyed",
	} {
		s := newServer(t)
		env := s.launch(single)
		run := s.claim(grain.Deploy, "app")
		run.init()
		check(t, run.begin("p"))
		check(t, run.put(stateOf("ours", 2, "a", "b")))
		refused(t, run.put(upload), "recovery version")
		run.fail("its state was refused")

		env.end(teardown.End{})
		destroy := s.claim(grain.Destroy, "app")
		destroy.init()
		check(t, destroy.begin("d"))
		destroy.succeed(nil)
		env.is(want)
	}
}

// An agent that died before it cleared a run's folder delivers the run again.
func TestDeliveringAFinishedRunAgainWarnsOfNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(single)
	run := s.claim(grain.Deploy, "app").apply("a")
	run.succeed(nil)
	failsWith(t, run.put(stateOf(run.Instance, 1, "a")), grain.ErrLeaseGone)
	equal(t, env.count("app warning"), 0)
}

func TestAnUnchangedStateIsNoNewVersion(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(single)
	first := s.claim(grain.Deploy, "app").apply("a")
	first.fail("it broke off")
	stored := env.state("app")
	env.retry(envs.Retry{})
	second := s.claim(grain.Deploy, "app")
	second.init()
	for i, upload := range []string{stored, stored + "\n"} {
		check(t, second.put(upload))
		versions, err := s.Envs.StateVersions(t.Context(), alice, env.id, "app")
		check(t, err)
		equal(t, len(versions), i+1)
		equal(t, env.state("app"), upload)
	}
}

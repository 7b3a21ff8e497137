package engine_test

import (
	"testing"
	"time"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain"
)

// deadline is a run's default timeout, its grace, and the time that an agent has to wind down.
const deadline = time.Hour + grain.Grace + 5*time.Minute

func TestEveryCallMayBeRepeated(t *testing.T) {
	s, env := launched(t, blueprintOf("", module("app", ""), module("next", "")))
	first, run := s.claimAs("request"), s.claimAs("request")
	equal(t, run.Run, first.Run)
	env.is("launching: app=running next=queued")
	twice := func(call func() error) {
		t.Helper()
		check(t, call())
		check(t, call())
	}
	twice(func() error { return run.claimState(managed, "", 0, 0) })
	run.save("p")
	run.save("p")
	twice(func() error { return run.begin("p") })
	twice(func() error { return run.put(stateOf("l", 1, "thing")) })
	twice(func() error { return run.report(grain.Result{Outcome: grain.Succeeded, Warnings: []string{"mind"}}) })
	run.fail("a result cannot be taken back")
	env.is("launching: app=deployed next=queued")
	equal(t, env.count("app deployed"), 1)
	equal(t, env.count("app warning"), 1)
	equal(t, env.grain("app").Warnings, []string{"mind"})
}

func TestASilentPlanIsRetriedAndItsAgentShutOut(t *testing.T) {
	s, env := launched(t, single)
	silent := s.planning("app")
	s.pass(lease - time.Millisecond)
	silent.renew()
	s.pass(lease - time.Millisecond)
	s.idle()

	s.pass(time.Millisecond)
	s.claim(grain.Deploy, "app")
	for _, err := range []error{
		silent.begin("p"), silent.claimState(managed, "", 0, 0), silent.report(grain.Result{Outcome: grain.Failed}),
		errOf(silent.session().Renew(t.Context(), silent.token)), errOf(silent.session().State(t.Context(), silent.token)),
	} {
		failsWith(t, err, grain.ErrLeaseGone)
	}
	env.is("launching: app=running")
}

func TestARunIsRestartedThreeTimesAtMost(t *testing.T) {
	s, env := launched(t, single)
	for range 4 {
		s.claim(grain.Deploy, "app").apply("half").finish(grain.Interrupted)
	}
	env.is("failed: app=failed")
	contains(t, env.grain("app").Reason, "4 times in a row")
}

func TestALostApplyMayStillReport(t *testing.T) {
	s, env := launched(t, single)
	run := s.claim(grain.Deploy, "app").apply("a")
	failsWith(t, env.tryRetry(envs.Retry{Grain: "app", AgentIsDead: true}), fault.ErrRefused, "not lost")
	s.pass(lease)
	env.is("launching: app=lost")
	equal(t, env.view().Reason, "the agent of app has gone silent")
	failsWith(t, env.tryRetry(envs.Retry{Grain: "app"}), fault.ErrRefused, "--agent-is-dead")
	failsWith(t, env.tryRetry(envs.Retry{AgentIsDead: true}), fault.ErrInvalid)
	run.renew()
	env.is("launching: app=running")
	equal(t, env.view().Reason, "")

	s.pass(time.Hour)
	s.idle()
	check(t, run.put(stateOf(run.Instance, 2, "a", "b")))
	run.succeed(nil)
	env.is("active: app=deployed")
	env.tearDown("app")
	env.is("ended: app=destroyed")
}

func TestALostApplyIsPlannedAfreshAtItsDeadline(t *testing.T) {
	s, env := launched(t, single)
	lost := s.claim(grain.Deploy, "app").apply("a")
	s.pass(deadline - time.Millisecond)
	s.idle()
	s.pass(time.Millisecond)
	failsWith(t, lost.report(grain.Result{Outcome: grain.Succeeded}), grain.ErrLeaseGone)
	s.deploy("app")
	env.is("active: app=deployed")

	env.tearDown("app")
	env.is("end_failed: app=destroyed")
	contains(t, env.view().Reason, "the last state of app never arrived")
}

func TestDowntimeCostsNoAgentItsLease(t *testing.T) {
	s, env := launched(t, blueprintOf("duration: {default: 1d}", module("applying", ""), module("planning", ""), module("dead", "")))
	applying, planning := s.claim(grain.Deploy, "applying").apply("a"), s.claim(grain.Deploy, "planning")
	s.claim(grain.Deploy, "dead")
	s.restart(2 * deadline)
	s.pass(lease - time.Millisecond)
	env.is("launching: applying=running planning=running dead=running")

	applying.succeed(nil)
	planning.renew()
	s.pass(time.Millisecond)
	env.is("launching: applying=deployed planning=running dead=queued")
}

// A claim that its agent gave up waiting for may reach the engine after the one that replaced it.
func TestADelayedClaimDoesNotTakeTheLeaseAway(t *testing.T) {
	s, env := launched(t, single)
	run := s.claimAs("request").apply("a")
	s.restart(0)
	equal(t, s.claimAs("request").token, run.token)
	check(t, run.put(stateOf(run.Instance, 2, "a", "b")))
	run.succeed(nil)
	env.is("active: app=deployed")
}

// Claims without one would all pass for repeats of the first, and be given its run.
func TestAClaimNeedsARequestID(t *testing.T) {
	s, env := launched(t, single)
	refused(t, errOf(s.Dispatch.LocalSession().Claim(t.Context(), "")), "request id")
	env.is("launching: app=queued")
}

func TestARestartedRunSaysSo(t *testing.T) {
	s, env := launched(t, single)
	s.claim(grain.Deploy, "app")
	s.pass(lease)
	contains(t, env.grain("app").Reason, "cut off")
	equal(t, env.count("app queued: "+env.grain("app").Reason), 1)
}

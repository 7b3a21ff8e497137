package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

func TestOnlyAWholeNewerStateBecomesTheCurrentOne(t *testing.T) {
	s, env := launched(t, single)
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
	s, env := launched(t, single)
	replaced := s.claim(grain.Deploy, "app").apply("a")
	env.giveUp()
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
		run := s.planning("app")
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
	s, env := launched(t, single)
	run := s.claim(grain.Deploy, "app").apply("a")
	run.succeed(nil)
	failsWith(t, run.put(stateOf(run.Instance, 1, "a")), grain.ErrLeaseGone)
	equal(t, env.count("app warning"), 0)
}

func TestAnUnchangedStateIsNoNewVersion(t *testing.T) {
	s, env := launched(t, single)
	first := s.claim(grain.Deploy, "app").apply("a")
	first.fail("it broke off")
	stored := env.state("app")
	env.retry(envs.Retry{})
	second := s.planning("app")
	for i, upload := range []string{stored, stored + "\n"} {
		check(t, second.put(upload))
		equal(t, len(must(s.Envs.StateVersions(t.Context(), alice, env.id, "app"))(t)), i+1)
		equal(t, env.state("app"), upload)
	}
}

// withID gives every resource of a state this id.
func withID(state, id string) string {
	return strings.ReplaceAll(state, `[{}]`, fmt.Sprintf(`[{"attributes":{"id":%q}}]`, id))
}

// giveUp declares the agent of app's apply dead.
func (e environment) giveUp() {
	e.t.Helper()
	e.s.pass(lease)
	e.retry(envs.Retry{Grain: "app", AgentIsDead: true})
}

// comeBack delivers the last state and the result of a run that was given up on, and returns that state's version.
func (e environment) comeBack(run job, state string) int {
	e.t.Helper()
	failsWith(e.t, run.put(state), grain.ErrLeaseGone)
	failsWith(e.t, run.report(grain.Result{Outcome: grain.Succeeded, StateComplete: true}), grain.ErrLeaseGone)
	versions := must(e.s.Envs.StateVersions(e.t.Context(), alice, e.id, run.Grain))(e.t)
	return versions[len(versions)-1].Version
}

func (e environment) restore(version int) error {
	return errOf(e.s.Envs.RestoreState(e.t.Context(), alice, e.id, "app", version))
}

func TestWhatWasMadeTwiceIsDestroyedTwice(t *testing.T) {
	s, env := launched(t, single)
	lost := s.claim(grain.Deploy, "app").apply()
	env.giveUp()
	fresh := s.claim(grain.Deploy, "app").apply()
	check(t, fresh.put(withID(stateOf(lost.Instance, 3, "vm"), "i-2")))
	late := env.comeBack(lost, withID(stateOf(lost.Instance, 9, "vm"), "i-1"))
	failsWith(t, env.restore(late), fault.ErrRefused, "its run has the present state")
	fresh.succeed(nil)
	env.is("active: app=deployed")
	contains(t, strings.Join(env.grain("app").Warnings, ""), "knows terraform_data.vm")
	failsWith(t, env.restore(late), fault.ErrRefused, "does not know terraform_data.vm")

	env.tearDown("app")
	env.is("end_failed: app=destroyed")
	failsWith(t, env.restore(late-1), fault.ErrRefused, "has since been destroyed")
	check(t, env.restore(late))
	env.is("end_failed: app=failed")
	s.idle()
	equal(t, env.grain("app").Warnings, nil)
	equal(t, env.count("alice app restored"), 1)

	env.tearDown("app")
	env.is("ended: app=destroyed")
	equal(t, env.view().Reason, "")
}

func TestALateStateWithNothingNewSettlesTheDoubt(t *testing.T) {
	t.Parallel()
	for name, killed := range map[string]bool{"exited": false, "killed": true} {
		t.Run(name, func(t *testing.T) {
			s := parallelServer(t)
			env := s.launch(single)
			lost := s.claim(grain.Deploy, "app").apply("a")
			env.end(teardown.End{})
			env.giveUp()
			s.destroy("app")
			failsWith(t, lost.put(stateOf(lost.Instance, 7, "a")), grain.ErrLeaseGone)
			env.is("end_failed: app=destroyed")
			failsWith(t, lost.report(grain.Result{Outcome: grain.Failed, StateComplete: true, Killed: killed}), grain.ErrLeaseGone)
			env.is(map[bool]string{false: "ended: app=destroyed", true: "end_failed: app=destroyed"}[killed])
		})
	}
}

func TestAnEndedEnvironmentTellsOfALateState(t *testing.T) {
	s, env := launched(t, single)
	lost := s.claim(grain.Deploy, "app").apply("a")
	s.pass(lease)
	env.end(teardown.End{Force: true})
	state := stateOf(lost.Instance, 2, "a", "b")
	late := env.comeBack(lost, state)
	env.is("ended: app=pending")
	contains(t, env.view().Reason, "a recovery version of the state of app")
	failsWith(t, env.restore(late), fault.ErrRefused, "has ended")
	equal(t, string(must(s.Envs.StateAt(t.Context(), alice, env.id, "app", late))(t)), state)
	equal(t, env.count(fmt.Sprint("alice app revealed: version ", late)), 1)
}

func TestARestoreTakesItsOwnerAndNoWaitingPlan(t *testing.T) {
	s, env := launched(t, gated)
	env.passGate("app", "p")
	lost := s.claim(grain.Apply, "app").apply()
	env.giveUp()
	contains(t, strings.Join(env.grain("app").Warnings, ""), "was to create terraform_data.thing")
	s.claim(grain.Deploy, "app").stopAtGate("q")
	late := env.comeBack(lost, stateOf(lost.Instance, 2, "thing"))
	failsWith(t, env.restore(late), fault.ErrRefused, "reject")
	env.cancel()
	for _, caller := range []access.Caller{as("alice", access.Member), as("bob", access.Developer)} {
		failsWith(t, errOf(s.Envs.RestoreState(t.Context(), caller, env.id, "app", late)), fault.ErrForbidden)
	}
	failsWith(t, env.restore(99), fault.ErrNotFound)
	check(t, env.restore(late))
	equal(t, env.grain("app").Resources, []string{"terraform_data.thing"})
}

func TestARestoreReachesTheNamedState(t *testing.T) {
	s := parallelServer(t)
	blueprint := blueprintOf("", module("app", "", "provisioner-id: shared"))
	env := s.launch(blueprint)
	lost := s.claim(grain.Deploy, "app").apply("a")
	env.giveUp()
	check(t, env.restore(env.comeBack(lost, stateOf(lost.Instance, 2, "a", "b"))))
	env.end(teardown.End{})
	s.launch(blueprint)
	equal(t, s.claim(grain.Deploy, "app").init().Resources, []string{"terraform_data.a", "terraform_data.b"})
}

func TestARemoteStateThatHasTheUntrackedResourcesNeedsNoRestore(t *testing.T) {
	s, env := launched(t, single)
	lost := s.claim(grain.Deploy, "app")
	check(t, errors.Join(lost.claimState(bucket, "", 0, 0), lost.begin("p")))
	env.giveUp()
	env.comeBack(lost, stateOf("l", 1, "a"))
	equal(t, len(env.grain("app").Warnings), 1)
	fresh := s.claim(grain.Deploy, "app")
	check(t, errors.Join(fresh.claimState(bucket, "l", 1, 1), fresh.begin("q"), fresh.put(stateOf("l", 1, "a"))))
	equal(t, env.grain("app").Warnings, nil)
}

func TestAnUnknownLeaseIsToldFromOneThatIsGone(t *testing.T) {
	s := parallelServer(t)
	s.launch(single)
	run := s.claim(grain.Deploy, "app").apply("a")
	run.succeed(nil)
	equal(t, errors.Is(run.put(stateOf(run.Instance, 2, "a")), grain.ErrLeaseUnknown), false)
	run.token = "from another database"
	failsWith(t, run.put(stateOf(run.Instance, 3, "a")), grain.ErrLeaseUnknown)
	failsWith(t, run.report(grain.Result{Outcome: grain.Succeeded}), grain.ErrLeaseUnknown)
}

func TestACancelAndAClaimMayComeInEitherOrder(t *testing.T) {
	s := parallelServer(t)
	first := s.launch(single)
	first.cancel()
	s.idle()
	first.is("failed: app=failed")

	second := s.launch(single)
	run := s.claim(grain.Deploy, "app")
	second.cancel()
	run.init()
	refused(t, run.begin("p"), "cancelled")
	s.pass(lease)
	s.idle()
	second.is("failed: app=failed")
}

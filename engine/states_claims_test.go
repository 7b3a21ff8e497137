package engine_test

import (
	"errors"
	"testing"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

// deployToBucket leaves one resource in the bucket's state, with the lineage "ours" and the serial 3.
func (s *server) deployToBucket(blueprint string) environment {
	s.t.Helper()
	env := s.launch(blueprint, named("holder"))
	run := s.claim(grain.Deploy, "app")
	run.beginInBucket("", 0, 0)
	check(s.t, run.put(stateOf("ours", 3, "thing")))
	run.succeed(nil)
	return env
}

func TestEachEnvironmentHasItsOwnManagedState(t *testing.T) {
	s := parallelServer(t)
	first := s.launch(single)
	s.claim(grain.Deploy, "app").apply("first").succeed(nil)
	second := s.launch(single)
	failsWith(t, errOf(s.Envs.State(t.Context(), alice, second.id, "app")), fault.ErrNotFound, "no state")
	run := s.claim(grain.Deploy, "app")
	equal(t, run.init(), grain.State{})
	run.apply("second").succeed(nil)

	first.end(teardown.End{})
	equal(t, s.claim(grain.Destroy, "app").init().Resources, []string{"terraform_data.first"})
	contains(t, second.state("app"), "second")
}

func TestAStateWithResourcesIsRefusedAndNeverDestroyed(t *testing.T) {
	s, env := launched(t, single)
	for range 2 {
		run := s.claim(grain.Deploy, "app")
		equal(t, run.Owned, false)
		refused(t, run.claimState(bucket, "production", 40, 12), "already has resources (12)", "state: adopt")
		refused(t, run.begin("p"), "claimed no state")
		run.fail("refused")
		env.retry(envs.Retry{})
	}
	env.end(teardown.End{})
	env.is("ended: app=skipped")
	s.idle()
}

func TestAFirstApplyThatNeverBeganGivesItsStateUp(t *testing.T) {
	s, env := launched(t, single)
	run := s.claim(grain.Deploy, "app")
	check(t, errors.Join(run.claimState(bucket, "", 0, 0), run.begin("p")))
	check(t, run.report(grain.Result{Outcome: grain.Failed, Reason: "locked", Disown: true}))

	env.retry(envs.Retry{})
	run = s.claim(grain.Deploy, "app")
	refused(t, run.claimState(bucket, "theirs", 1, 2), "already has resources")
	run.fail("refused")
	env.end(teardown.End{})
	env.is("ended: app=skipped")
}

func TestAStateThatWasWrittenIsNeverGivenUp(t *testing.T) {
	s, env := launched(t, single)
	check(t, s.claim(grain.Deploy, "app").apply("thing").report(grain.Result{Outcome: grain.Failed, Disown: true}))
	env.tearDown("app")
}

func TestAStateThatAnotherEnvironmentHoldsIsRefused(t *testing.T) {
	s := parallelServer(t)
	s.deployToBucket(single)
	s.launch(blueprintOf("", module("app", "", "state: adopt")))
	run := s.claim(grain.Deploy, "app")
	refused(t, run.claimState(bucket, "", 0, 0), "held by the grain app of the environment holder")

	alias, staging := bucket, bucket
	alias.Address, staging.Workspace = "alias/app.tfstate", "staging"
	refused(t, run.claimState(alias, "ours", 3, 1), "held by")
	check(t, run.claimState(staging, "", 0, 0))
}

func TestAClaimHoldsAcrossSpacesThatSeeNothingElseOfEachOther(t *testing.T) {
	s := parallelServer(t)
	check(t, s.Spaces.Create(t.Context(), alice, "team"))
	holder, bob := s.deployToBucket(single), as("bob", access.Admin).In("team")
	s.snapshot = s.uploadAs(bob, map[string]string{"module/main.tf": ""})

	check(t, s.tryLaunch(bob, s.request(single)))
	refused(t, s.claim(grain.Deploy, "app").claimState(bucket, "", 0, 0), "held by an environment of another space.")
	failsWith(t, errOf(s.Teardown.End(t.Context(), bob, holder.id, teardown.End{})), fault.ErrNotFound)
	failsWith(t, errOf(s.Envs.State(t.Context(), bob, "holder", "app")), fault.ErrNotFound)
}

func TestTwoGrainsCannotShareAStateThatIsStillEmpty(t *testing.T) {
	s := parallelServer(t)
	s.launch(blueprintOf("", module("a", ""), module("b", "")))
	a, b := s.claim(grain.Deploy, "a"), s.claim(grain.Deploy, "b")
	check(t, a.claimState(bucket, "", 0, 0))
	check(t, a.claimState(bucket, "", 0, 0))
	refused(t, b.claimState(bucket, "", 0, 0), "held by the grain a")
}

func TestAClaimEndsWithItsEnvironment(t *testing.T) {
	t.Parallel()
	for _, how := range []teardown.End{{Release: true}, {Force: true}} {
		s := newServer(t)
		s.deployToBucket(single).end(how)
		s.launch(blueprintOf("", module("fresh", ""), module("heir", "", "state: adopt")))
		refused(t, s.claim(grain.Deploy, "fresh").claimState(bucket, "ours", 3, 1), "already has resources")
		check(t, s.claim(grain.Deploy, "heir").claimState(bucket, "ours", 3, 1))
	}
}

func TestEveryLaterRunMustFindTheSameState(t *testing.T) {
	s := parallelServer(t)
	s.deployToBucket(single).end(teardown.End{})
	run := s.claim(grain.Destroy, "app")
	moved, staging := bucket, bucket
	moved.Address, staging.Workspace = "production/app.tfstate", "staging"
	for _, backend := range []grain.Backend{moved, staging, managed} {
		refused(t, run.claimState(backend, "ours", 3, 1), "settings now lead to")
	}
	refused(t, run.claimState(bucket, "", 0, 0), "is empty")
	refused(t, run.claimState(bucket, "ours", 4, 0), "is empty")
	refused(t, run.claimState(bucket, "theirs", 9, 5), "replaced by another")
	refused(t, run.claimState(bucket, "ours", 2, 1), "older")
	check(t, run.claimState(bucket, "ours", 4, 2))
}

func TestADestroyWhoseReportWasLostMayFindItsStateEmpty(t *testing.T) {
	s := parallelServer(t)
	env := s.deployToBucket(single)
	env.end(teardown.End{})
	lost := s.claim(grain.Destroy, "app")
	lost.beginInBucket("ours", 3, 1)
	env.giveUp()

	again := s.claim(grain.Destroy, "app")
	refused(t, again.claimState(bucket, "", 0, 0), "is empty")
	again.beginInBucket("ours", 4, 0)
	again.succeed(nil)
	env.is("ended: app=destroyed")
}

func TestAnEarlierAttemptsClaimDoesNotLetARefusedRunApply(t *testing.T) {
	s, env := launched(t, single)
	first := s.claim(grain.Deploy, "app")
	check(t, first.claimState(bucket, "", 0, 0))
	first.fail("Error: bad plan")
	env.retry(envs.Retry{})

	second := s.claim(grain.Deploy, "app")
	refused(t, second.claimState(bucket, "production", 7, 3), "already has resources")
	refused(t, second.begin("p"), "claimed no state")
}

func TestTheClaimedLineageHoldsThoughNoStateArrived(t *testing.T) {
	s, env := launched(t, single)
	run := s.claim(grain.Deploy, "app")
	run.beginInBucket("ours", 1, 0)
	run.fail("Error: the state cannot be read")

	env.end(teardown.End{})
	destroy := s.claim(grain.Destroy, "app")
	refused(t, destroy.claimState(bucket, "production", 40, 12), "replaced by another")
	check(t, destroy.claimState(bucket, "", 0, 0))
	refused(t, destroy.claimState(bucket, "production", 40, 12), "replaced by another")
	check(t, destroy.claimState(bucket, "ours", 2, 1))
}

// An apply would begin a new lineage, whose states the engine would then refuse.
func TestAStateThatHasGoneMayBeDestroyedButNotAppliedTo(t *testing.T) {
	s, env := launched(t, single)
	run := s.claim(grain.Deploy, "app")
	run.beginInBucket("", 0, 0)
	check(t, run.put(stateOf("ours", 1)))
	run.fail("Error: quota")

	env.retry(envs.Retry{})
	again := s.claim(grain.Deploy, "app")
	refused(t, again.claimState(bucket, "", 0, 0), "is gone")
	again.fail("refused")
	env.end(teardown.End{})
	check(t, s.claim(grain.Destroy, "app").claimState(bucket, "", 0, 0))
}

// claimRespelled claims a state that older records know as the bucket.
func (j job) claimRespelled(address, lineage string, serial int64, resources int) error {
	claim := grain.StateClaim{Backend: bucket, FormerAddress: bucket.Address, Lineage: lineage, Serial: serial, Resources: resources}
	claim.Backend.Address = address
	return j.session().ClaimState(j.t.Context(), j.token, claim)
}

func TestAStateIsFoundByItsFormerAddressAndItsLineage(t *testing.T) {
	s := parallelServer(t)
	s.deployToBucket(single).end(teardown.End{})
	run := s.claim(grain.Destroy, "app")
	refused(t, run.claimRespelled("other", "", 0, 0), "now lead to")
	refused(t, run.claimRespelled("other", "theirs", 3, 1), "now lead to")
	check(t, run.claimRespelled("exact", "ours", 3, 1))

	// From then on, the record is exact.
	refused(t, run.claimRespelled("copy", "ours", 3, 1), "now lead to")
	s.launch(single)
	second := s.claim(grain.Deploy, "app")
	refused(t, second.claimRespelled("exact", "", 0, 0), "held by")
	check(t, second.claimRespelled("other", "", 0, 0))
}

func TestANamedStateIsTakenOverByItsFormerAddress(t *testing.T) {
	s := parallelServer(t)
	s.deployToBucket(shared).end(teardown.End{})

	s.launch(shared)
	run := s.claim(grain.Deploy, "app")
	refused(t, run.claimRespelled("other", "", 0, 0), "restore those settings")
	check(t, run.claimRespelled("exact", "ours", 3, 1))
}

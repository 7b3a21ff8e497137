package engine_test

import (
	"testing"
	"time"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

var shared = blueprintOf("", module("app", "", "provisioner-id: shared"))

func TestANamedStateHasOneHolder(t *testing.T) {
	s := parallelServer(t)
	twice := blueprintOf("", module("a", "", "provisioner-id: shared"), module("b", "", "provisioner-id: shared"))
	failsWith(t, s.tryLaunch(alice, s.request(twice)), fault.ErrInvalid, "a and b both have the provisioner-id shared")

	s.launch(shared, named("first"))
	failsWith(t, s.tryLaunch(alice, s.request(shared)), fault.ErrRefused, "held by the grain app of the environment first")
	s.claim(grain.Deploy, "app").apply("a").succeed(nil)

	// A name that no launch can know is refused when its run asks.
	s.launch(blueprintOf("", module("net", ""), module("app", "net", "provisioner-id: << .grains.net.outputs.id >>")))
	s.claim(grain.Deploy, "net").apply().succeed(outputs{"id": {Value: []byte(`"shared"`)}})
	late := s.claim(grain.Deploy, "app")
	refused(t, errOf(late.session().State(t.Context(), late.token)), "held by the grain app")
	refused(t, late.claimState(managed, "", 0, 0), "held by the grain app")
}

func TestANamedStateIsTakenOverOnlyAsItWasLeft(t *testing.T) {
	s := parallelServer(t)
	first := s.deployToBucket(shared)
	first.end(teardown.End{})
	first.is("ended: app=deployed")

	s.launch(shared)
	heir := s.claim(grain.Deploy, "app")
	left := must(heir.session().State(t.Context(), heir.token))(t)
	equal(t, string(left), stateOf("ours", 3, "thing"))
	refused(t, heir.claimState(managed, "", 0, 0), "has resources in the s3 state at bucket/app.tfstate")
	refused(t, heir.claimState(bucket, "", 0, 0), "is not the state that the provisioner-id shared was left with")
	refused(t, heir.claimState(bucket, "another", 9, 1), "is not the state")
	refused(t, heir.claimState(bucket, "ours", 2, 1), "is not the state")
	check(t, heir.claimState(bucket, "ours", 3, 1))
}

func TestANewNameDoesNotAdopt(t *testing.T) {
	s := parallelServer(t)
	s.launch(shared)
	run := s.claim(grain.Deploy, "app")
	equal(t, run.Spec.Timeout, time.Hour)
	refused(t, run.claimState(bucket, "theirs", 1, 1), "already has resources")
}

func TestAnUpdateHoldsAndFreesNames(t *testing.T) {
	s := parallelServer(t)
	declared := func(name string) string { return single + module(name, "", "provisioner-id: shared", "mode: managed") }
	first := s.launch(declared("typo"), named("first"))
	s.deploy("app")
	s.claim(grain.Deploy, "typo").fail("cannot plan")
	second := s.launch(single, named("second"))
	s.deploy("app")
	failsWith(t, second.tryUpdate(s.edit(declared("db"))), fault.ErrRefused, "held by the grain typo of the environment first")
	equal(t, second.view().Revision, 1)

	first.update(s.edit(declared("db")))
	s.deploy("db")
	// The old grain's removal would destroy what the new one had taken over.
	failsWith(t, first.tryUpdate(agreed(s.edit(declared("renamed")))), fault.ErrRefused, "held by the grain db")
	first.update(agreed(s.edit(single)))
	s.destroy("db")
	second.update(s.edit(declared("db")))
	failsWith(t, first.rollback(0), fault.ErrRefused, "held by the grain db of the environment second")
}

func TestAGrainThatAnUpdateDestroysFreesItsState(t *testing.T) {
	s, env := launched(t, single)
	for _, action := range []grain.Action{grain.Deploy, grain.Destroy} {
		run := s.claim(action, "app")
		run.beginInBucket("", 0, 0)
		if run.succeed(nil); action == grain.Deploy {
			env.update(agreed(s.edit(blueprintOf("", module("other", "")))))
			s.deploy("other")
		}
	}
	s.launch(single)
	check(t, s.claim(grain.Deploy, "app").claimState(bucket, "", 0, 0))
}

// landOnTopic deploys the grain app onto the resource "arn", and returns whose that was first.
func (s *server) landOnTopic() (holder string) {
	s.t.Helper()
	run := s.claim(grain.Deploy, "app").apply("topic")
	others := must(run.session().ClaimResources(s.t.Context(), run.token, grain.ResourceClaim{Backend: managed, Lineage: run.Instance, IDs: []string{"arn"}}))(s.t)
	run.succeed(nil)
	return others["arn"]
}

func TestWhatAnEnvironmentLeftStandingStaysItsOwn(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		blueprint string
		end       teardown.End
		want      string
	}{
		{single, teardown.End{Release: true}, "the ended environment first"},
		{blueprintOf("", module("app", "", "mode: no-termination")), teardown.End{}, "the ended environment first"},
		{single, teardown.End{Force: true}, ""},
	} {
		s := newServer(t)
		first := s.launch(c.blueprint, named("first"))
		equal(t, s.landOnTopic(), "")
		first.end(c.end)
		s.launch(single, named("second"))
		equal(t, s.landOnTopic(), c.want)
	}
}

func TestAForeignStatesResourceIsItsOwnUntilAGrainAdoptsIt(t *testing.T) {
	s := parallelServer(t)
	s.launch(single, named("reader"))
	run := s.claim(grain.Deploy, "app")
	theirs := grain.ResourceClaim{Backend: grain.Backend{Type: "http", Address: "there"}, Lineage: "theirs", IDs: []string{"arn"}, Foreign: true}
	check(t, errOf(run.session().ClaimResources(t.Context(), run.token, theirs)))
	run.fail("it only read that")
	s.launch(single, named("second"))
	contains(t, s.landOnTopic(), "there")

	adopter := s.launch(blueprintOf("", module("app", "", "state: adopt", "mode: managed")), named("adopter"))
	equal(t, s.landOnTopic(), "")
	adopter.end(teardown.End{})
	run = s.claim(grain.Destroy, "app").apply()
	check(t, errOf(run.session().ClaimResources(t.Context(), run.token, grain.ResourceClaim{Backend: managed, Lineage: run.Instance})))
	run.succeed(nil)
	s.launch(single, named("last"))
	equal(t, s.landOnTopic(), "")
}

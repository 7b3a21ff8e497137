package engine_test

import (
	"testing"

	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

// landOnTopic deploys the grain app onto the resource "arn", and returns whose that was first.
func (s *server) landOnTopic() (holder string) {
	s.t.Helper()
	run := s.claim(grain.Deploy, "app").apply("topic")
	others, err := run.session().ClaimResources(s.t.Context(), run.token, grain.ResourceClaim{Backend: managed, Lineage: run.Instance, IDs: []string{"arn"}})
	check(s.t, err)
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
	t.Parallel()
	s := newServer(t)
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

package engine_test

import (
	"testing"

	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

// claimRespelled claims a state that older records know as the bucket.
func (j job) claimRespelled(address, lineage string, serial int64, resources int) error {
	claim := grain.StateClaim{Backend: bucket, FormerAddress: bucket.Address, Lineage: lineage, Serial: serial, Resources: resources}
	claim.Backend.Address = address
	return j.session().ClaimState(j.t.Context(), j.token, claim)
}

func TestAStateIsFoundByItsFormerAddressAndItsLineage(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.deployToBucket().end(teardown.End{})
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
	t.Parallel()
	s := newServer(t)
	shared := blueprintOf("", module("app", "", "provisioner-id: shared"))
	first := s.launch(shared)
	run := s.claim(grain.Deploy, "app")
	check(t, run.claimState(bucket, "", 0, 0))
	check(t, run.begin("p"))
	check(t, run.put(stateOf("ours", 3, "thing")))
	run.succeed(nil)
	first.end(teardown.End{})

	s.launch(shared)
	run = s.claim(grain.Deploy, "app")
	refused(t, run.claimRespelled("other", "", 0, 0), "restore those settings")
	check(t, run.claimRespelled("exact", "ours", 3, 1))
}

package lifecycle

import (
	"strings"

	"github.com/torq-env/torq/grain"
)

// Provisioning says which of an instance's provisioners have yet to run.
type Provisioning struct {
	// Unapproved keeps even a plan with no changes at the gate.
	Unapproved bool `json:"unapproved,omitempty"`
	// AtCreate and AtDestroy are true while its last attempted apply has such provisioners left.
	AtCreate  bool `json:"at_create,omitempty"`
	AtDestroy bool `json:"at_destroy,omitempty"`
	// Due is true from that apply's success until the create-time ones have passed.
	Due bool `json:"due,omitempty"`
	// Failure is why the destroy-time ones were given up on.
	Failure string `json:"failure,omitempty"`
}

// ExpectProvisioners records what an apply that has just begun leaves to do.
func (in *Instance) ExpectProvisioners(atCreate, atDestroy bool) {
	in.Provisioning.AtCreate, in.Provisioning.AtDestroy, in.Provisioning.Failure = atCreate, atDestroy, ""
}

// AmendProvisioners makes corrected destroy-time provisioners run, unless the earlier ones passed or the destroy has
// begun.
func (in *Instance) AmendProvisioners(atDestroy bool) {
	if p := &in.Provisioning; !in.DestroyBegun && (p.AtDestroy || p.Failure != "") {
		p.AtDestroy = atDestroy
	}
}

// removalAction returns the next run of an instance that is being destroyed.
func (in *Instance) removalAction() grain.Action {
	if in.Provisioning.AtDestroy {
		return grain.Deprovision
	}
	return grain.Destroy
}

// finishProvisioning takes the result of a run of provisioners that was not cut off.
func (in *Instance) finishProvisioning(result grain.Result) {
	passed := result.Outcome == grain.Succeeded && in.Run.Applying
	switch {
	case passed && in.Run.Action == grain.Provision:
		in.Provisioning.AtCreate, in.Provisioning.Due = false, false
		in.complete()
	case passed:
		in.endDeprovisioning("")
	case result.Outcome != grain.Failed:
		result.Reason = "its agent reported " + string(result.Outcome) + ", which does not fit what the run had done"
		fallthrough
	default:
		if in.Run.Action == grain.Deprovision && !in.Run.Cancel {
			in.endDeprovisioning(strings.TrimSuffix("its destroy-time provisioners failed: "+result.Reason, ": "))
			return
		}
		in.Recovery.Failed = !in.Run.Cancel
		in.fail(result.Reason)
	}
}

// endDeprovisioning goes on to the destroy however the destroy-time provisioners ended, so that they cannot delay an
// expiry.
func (in *Instance) endDeprovisioning(failure string) {
	in.Provisioning.AtDestroy, in.Provisioning.Failure = false, failure
	in.Run, in.Restarts = Run{}, 0
	in.disturb()
	in.set(GrainPending, failure)
}

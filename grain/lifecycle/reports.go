package lifecycle

import (
	"slices"
	"time"

	"github.com/torq-env/torq/grain"
)

// The methods in this file record what the engine and agents report. The caller has made sure that the report is about
// the instance's open run.

// SetRendered records that the instance's values are stored.
func (in *Instance) SetRendered(gated, keep bool, approvals ...Approval) {
	in.Rendered, in.Gated, in.Keep, in.Approvals = true, gated, keep, approvals
}

// Skip records that the instance is not to run. If it holds resources from an earlier round, those are to be destroyed.
func (in *Instance) Skip(reason string) {
	if in.HoldsResources() {
		in.Presence = Unwanted
	} else {
		in.set(GrainSkipped, reason)
	}
}

// FinishGroup records that a group's outputs are stored.
func (in *Instance) FinishGroup() { in.set(GrainDeployed, "") }

// FailRendering records that a template could not be rendered.
func (in *Instance) FailRendering(reason string) { in.fail(reason) }

// Claim hands the open run to an agent.
func (in *Instance) Claim(leaseUntil, deadline time.Time) {
	in.Run.LeaseUntil, in.Run.Deadline = leaseUntil, deadline
}

// BeginApply lets the open run change resources, if it may. From here on the grain owns its state.
func (e *Environment) BeginApply(in *Instance, intent grain.Intent, now time.Time) error {
	destroy := in.Run.Action.Removes()
	approved := in.Gate.Approved && in.Gate.Digest == intent.PlanDigest
	switch {
	case in.Run.Applying:
		in.addLeftBehind(intent.LeftBehind)
		return nil
	case in.Run.Cancel:
		return grain.Refuse("cancelled")
	case in.Run.Action.Inspects() || in.Run.Action == grain.Discover:
		return grain.Refuse("not applied: a %s run changes nothing", in.Run.Action)
	case !destroy && (e.EndMode != "" || e.expired(now)):
		return grain.Refuse("not applied: the environment is ending")
	case in.Run.Action == grain.Apply && !approved,
		in.Run.Action == grain.Deploy && in.Gated && (!intent.NoChanges || in.Provisioning.Unapproved):
		return grain.Refuse("not applied: nobody approved the plan %s", intent.PlanDigest)
	case in.Run.Action.Provisions():
		in.Run.Applying = true
		in.disturb()
		return nil
	}
	in.Run.Applying, in.Owned, in.Reserved = true, true, in.Reserved && destroy
	// A destroy makes nothing, so the state before it still covers all that may exist.
	if !destroy || in.LastUpload == Unwritten {
		in.LastUpload = Partial
	}
	in.DestroyBegun, in.Behind = destroy, in.Behind && destroy
	in.disturb()
	// An approval is good for one apply, however that ends.
	in.Gate = Gate{}
	in.addLeftBehind(intent.LeftBehind)
	return nil
}

// Reserve lets the open run's plan make something that its ledger names, such as a change set. That is no apply, and
// needs no approval. But from here on the grain has a teardown, which removes it.
func (e *Environment) Reserve(in *Instance, intent grain.Intent, now time.Time) error {
	switch {
	case in.Run.Action != grain.Deploy || !in.Traits.Has(grain.KeepsLedger) || intent.Ledger == nil:
		return grain.Refuse("only the plan of a deploy reserves something, and only in a ledger")
	case in.Run.Applying:
	case in.Run.Cancel:
		return grain.Refuse("cancelled")
	case e.EndMode != "" || e.expired(now):
		return grain.Refuse("not planned: the environment is ending")
	case !in.Owned || in.Reserved:
		in.Owned, in.Reserved, in.Behind, in.DestroyBegun = true, true, false, false
	}
	in.addLeftBehind(intent.LeftBehind)
	return nil
}

// addLeftBehind records what no teardown will remove. The list is shared with clones, so it is never written into.
func (in *Instance) addLeftBehind(clauses []string) {
	for _, clause := range clauses {
		if !slices.Contains(in.LeftBehind, clause) {
			in.LeftBehind = append(slices.Clip(in.LeftBehind), clause)
		}
	}
}

// loseTrack records that the open run may have created resources that no later run will find in its state.
func (in *Instance) loseTrack() {
	// A destroy makes nothing, so the state before it still covers all that may exist.
	switch {
	case !in.Run.Applying || in.Run.Action == grain.Destroy || in.Run.Action.Provisions():
	case in.Traits.Has(grain.KeepsLedger):
	case !in.Traits.Has(grain.TerraformState):
		in.Killed = true
	default:
		in.Accounting = max(in.Accounting, StateMissing)
	}
}

// Finish closes the open run. planDigest names the plan that the run saved, if any.
func (in *Instance) Finish(result grain.Result, planDigest string) {
	run := in.Run
	if run.Action.Inspects() {
		in.Run = Run{}
		return
	}
	in.addLeftBehind(result.LeftBehind)
	if run.Action.Provisions() && result.Outcome != grain.Interrupted {
		in.finishProvisioning(result)
		in.Run, in.Restarts = Run{}, 0
		return
	}
	if run.Applying && run.Action != grain.Destroy && !run.Action.Provisions() {
		in.Killed, in.LastUpload = in.Killed || result.Killed, uploadOf(result)
	}
	if result.Disown && in.LastApply == NeverApplied && run.Action != grain.Destroy &&
		(result.Outcome == grain.Failed || result.Outcome == grain.Stale) {
		in.Owned = false
	}
	switch outcome := result.Outcome; {
	case outcome == grain.Interrupted:
		in.restart("its agent was stopped during the run")
		return
	case outcome == grain.Succeeded && run.Applying && run.Action == grain.Destroy:
		in.set(GrainDestroyed, in.Provisioning.Failure)
	case outcome == grain.Succeeded && run.Applying:
		in.LastApply, in.Forced, in.Drifted, in.Unchecked = Disturbed, false, false, false
		in.Provisioning.Due = in.Provisioning.AtCreate
		if in.Provisioning.Due {
			in.set(GrainPending, "")
		} else {
			in.complete()
		}
	case outcome == grain.Unchanged && run.Action == grain.Deploy && !run.Applying && in.Intact():
		in.MarkUnchanged()
	case outcome == grain.Succeeded && run.Action == grain.Discover:
		in.set(GrainPending, "")
	case outcome == grain.Planned && run.Action == grain.Deploy && planDigest != "" && in.Traits.Has(grain.Plans):
		in.Gate = Gate{Digest: planDigest, Replaced: in.Gate.Replaced}
		in.set(GrainAtGate, "its plan waits for approval")
		if in.Gate.Replaced {
			in.Reason = "the approved plan went stale and was not applied; a new one waits for approval"
		}
	case outcome == grain.Stale && run.Action == grain.Apply:
		in.Gate = Gate{Replaced: !result.Repaired}
		in.set(GrainPending, "")
	case outcome == grain.Failed && in.mayFallBack(result):
		in.Recovery.FellBack = true
		in.set(GrainPending, "its last attempt cannot plan the teardown, so its last good apply is tried")
	case outcome == grain.Failed:
		in.fail(result.Reason)
		// What a killed apply was just making is in no state, and another would make it again.
		in.Recovery.Failed, in.Recovery.Transient = !run.Cancel && !result.Killed, result.Transient
	default:
		in.fail("its agent reported " + string(outcome) + ", which does not fit what the run had done")
	}
	in.Run, in.Restarts = Run{}, 0
}

func uploadOf(result grain.Result) Upload {
	switch {
	case result.Unwritten:
		return Unwritten
	case result.StateComplete:
		return Complete
	}
	return Partial
}

// mayFallBack reports whether a failed destroy may be tried with the last good apply's configuration. It must not get
// around a hook's refusal that way.
func (in *Instance) mayFallBack(result grain.Result) bool {
	run := in.Run
	return run.Action == grain.Destroy && !run.Applying && !run.Cancel && !result.Vetoed && !result.Transient &&
		in.LastApply == Disturbed && !in.DestroyBegun && !in.Recovery.FellBack
}

// SetAccounting records what may exist beyond an instance's state. That may become known after the environment has
// ended.
func (e *Environment) SetAccounting(in *Instance, accounting Accounting) {
	in.Accounting = accounting
	if e.Status == Ended {
		e.Reason = e.endedReason()
	}
}

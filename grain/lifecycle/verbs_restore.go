package lifecycle

import "github.com/torq-env/torq/grain"

// SetAccounting records what may exist beyond an instance's state. News of that may come after the environment's end.
func (e *Environment) SetAccounting(in *Instance, accounting Accounting) {
	in.Accounting = accounting
	if e.Status == Ended {
		e.Reason = e.endedReason()
	}
}

// Restore records that an instance is given another state. That starts nothing, but one that was
// destroyed holds resources again. With an error, always a *grain.Refusal, nothing has changed.
func (e *Environment) Restore(in *Instance) error {
	destroyed := in.Status == GrainDestroyed
	switch {
	case e.Status == Ended:
		return grain.Refuse("the environment has ended, so no run would use the state; print it with --version, and use Terraform itself")
	case !in.Owned:
		return grain.Refuse("%s has not applied since it was last destroyed, and has no state to replace; print it with --version", in.Name)
	case in.Run.Claimed():
		return grain.Refuse("%s is %s, and its run has the present state; wait until that is over", in.Name, in.Status)
	case in.Gate.Digest != "" && !in.Leaving() && len(in.Approvals) == 0:
		return grain.Refuse("%s has a plan that was made from the present state; reject or cancel that first", in.Name)
	case destroyed && e.Status != EndFailed:
		return grain.Refuse("%s is destroyed; restore its state once the environment's teardown has stopped at end_failed", in.Name)
	}
	in.Restoring, in.Forced = true, true
	if destroyed {
		in.DestroyBegun, in.DestroyFailed = false, true
		in.set(GrainFailed, "its state was restored; end the environment again to destroy what that holds")
	}
	return nil
}

package driver

import (
	"context"
	"errors"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/workspace"
)

// Terragrunt calls apply again after an error that the unit's `errors { retry }` names. A saved plan is good for one apply, so
// each further try has a plan of its own.

// errRetried ends the run of an approved plan, since the next plan needs an approval too.
var errRetried = kind.Stale("the unit retries this error, so the grain is planned afresh")

// mayRetry is true if the last apply failed by itself, and left a state that is known.
func (r *run) mayRetry() bool {
	approvable := r.Action == grain.Apply || r.Action == grain.Destroy || !r.Spec.Gated
	return r.failure != nil && r.work.ending == stateComplete && approvable && !r.providerDied && !standin.Killed(r.Dir)
}

func (r *run) onRetry(ctx context.Context, call *standin.Call) error {
	if r.Action == grain.Apply {
		r.Warn(workspace.Shorten(r.Mask.Hide("the approved plan failed part of the way, with an error that the unit retries: " + r.failure.Error())))
		r.failure = nil
		return errRetried
	}
	r.Note("the unit retries that error, so the grain is planned afresh")
	if err := r.onPlan(ctx, call.As(*r.lastPlan)); err != nil {
		return err
	}
	r.failure, r.work.ending = nil, stateUnknown
	var hookErr error
	if r.Action == grain.Deploy {
		// The hook may call the stand-in, and has its exports kept under the lock.
		r.Mu.Unlock()
		hookErr = r.runPostPlan(ctx)
		r.Mu.Lock()
	}
	plan, err := r.finishPlan(ctx, false)
	if err == nil {
		err = r.SavePlan(ctx, plan.Plan)
	}
	if err := errors.Join(hookErr, err); err != nil {
		return err
	}
	return r.onApply(ctx, call)
}

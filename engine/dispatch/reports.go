package dispatch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// Snapshot opens one of the snapshots that the run's spec or its code names.
func (s *Session) Snapshot(ctx context.Context, token, digest string) (io.ReadCloser, error) {
	err := s.read(ctx, token, func(tx *store.Tx, run store.Run) error {
		configuration, err := tx.Configuration(run.ConfigurationID)
		named := slices.ContainsFunc(configuration.Spec.Sources(), func(at grain.Source) bool { return at.Snapshot == digest })
		if err == nil && !named && !slices.Contains(append(configuration.Code.Snapshots(), configuration.Code.Kept().Snapshots()...), digest) {
			return grain.Refuse("the run has no source in the snapshot %s", digest)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	archive, err := s.service.DB.Snapshot(ctx, digest)
	return io.NopCloser(archive), err
}

// PlanBundle returns the plan that was approved for the run.
func (s *Session) PlanBundle(ctx context.Context, token string) (bundle []byte, err error) {
	err = s.read(ctx, token, func(tx *store.Tx, run store.Run) error {
		env, err := tx.Environment(run.EnvironmentID)
		if err != nil {
			return err
		}
		gate := env.State.Instance(run.Grain).Gate
		if !gate.Approved {
			return grain.Refuse("no plan is approved for this run")
		}
		if bundle, err = tx.PlanBundle(run.InstanceID, gate.Digest); errors.Is(err, store.ErrNotFound) {
			return grain.Refuse("the plan %s was saved without the files to apply it; retry the grain", gate.Digest)
		}
		return err
	})
	return bundle, err
}

// Progress records what the run is doing, and the tools that it has chosen.
func (s *Session) Progress(ctx context.Context, token string, progress grain.Progress) error {
	return s.report(ctx, token, func(r report) error { return r.saveProgress(progress) })
}

func (r report) saveProgress(progress grain.Progress) error {
	if progress.Lock != nil {
		r.Instance.Lock = *progress.Lock
	}
	// The intent to apply has the last word on tools, and a progress report may be older than that.
	if progress.Tools.Terraform != "" && !r.Instance.Owned {
		if err := r.Tx.SetTools(r.Run, progress.Tools); err != nil {
			return err
		}
	}
	return r.Tx.SetSteps(r.Run, progress.Step, progress.Steps)
}

// AppendLog takes a log's chunks, even from a run that was given up on.
func (s *Session) AppendLog(ctx context.Context, token string, chunks []grain.LogChunk) error {
	var run store.Run
	find := func(tx *store.Tx) (id string, err error) {
		run, err = s.anyRun(tx, token)
		return run.EnvironmentID, err
	}
	err := s.service.DB.Change(ctx, find, func(tx *store.Tx, _ string) error { return tx.AppendLog(run, chunks, s.service.DB.Now()) })
	if err == nil {
		s.service.Changes.Publish(run.EnvironmentID)
	}
	return err
}

// SavePlan stores the run's plan.
func (s *Session) SavePlan(ctx context.Context, token string, plan grain.Plan) error {
	if max(len(plan.Bundle), len(plan.JSON)) > grain.MaxFileSize {
		return grain.Refuse("the plan is over the limit of %d MiB", grain.MaxFileSize>>20)
	}
	return s.report(ctx, token, func(r report) error {
		shown, err := r.withProvisioners(plan)
		return errors.Join(err, r.Tx.SavePlan(r.Run, shown))
	})
}

// BeginApply records that the run is about to change resources, unless it may not.
func (s *Session) BeginApply(ctx context.Context, token string, intent grain.Intent) error {
	return s.report(ctx, token, func(r report) error {
		if r.Run.Action.Provisions() {
			if err := r.Env.State.BeginApply(r.Instance, intent, r.Now); err != nil {
				return err
			}
			return r.saveCheckpoint(intent.Checkpoint)
		} else if !r.Run.HasState && r.Instance.Traits.Has(grain.Plans) {
			return grain.Refuse("not applied: the run has claimed no state")
		} else if err := r.CheckNoneUntracked(); err != nil {
			return err
		}
		if err := r.Env.State.BeginApply(r.Instance, intent, r.Now); err != nil {
			return err
		} else if r.Run.Action == grain.Destroy {
			return r.dropDeployments(intent.Undone)
		} else if err := r.recordApply(intent); err != nil {
			return err
		}
		return errors.Join(r.Tx.SetTools(r.Run, intent.Tools), r.Tx.SetAttempted(r.Run),
			r.Tx.SetPlanDigest(r.Run, intent.PlanDigest), r.beforeApply(intent))
	})
}

// Finish takes the run's result.
func (s *Session) Finish(ctx context.Context, token string, result grain.Result) error {
	err := s.report(ctx, token, func(r report) error {
		err := r.Tx.AppendLog(r.Run, result.Log, r.Now)
		if err == nil && result.Progress != nil {
			err = r.saveProgress(*result.Progress)
		}
		if err != nil {
			return err
		} else if r.Run.Action == grain.Discover && result.Outcome == grain.Succeeded {
			// Placing instances moves them.
			result, err = r.addUnits(result)
			r.Instance = r.Env.State.Instance(r.Run.Grain)
		}
		if err := errors.Join(err, r.saveOutputs(result), r.saveFiles(result), r.saveDrift(result)); err != nil {
			return err
		}
		if result.Disown {
			stored, err := r.Tx.CurrentState(r.Run.InstanceID)
			if err != nil {
				return err
			}
			// A stored state is proof that some apply did begin.
			result.Disown = stored.Version == 0
		}
		if r.Instance.Finish(result, r.Run.PlanDigest); r.Run.Action == grain.Deprovision && r.Instance.Provisioning.Failure != "" {
			result.Warnings = append(slices.Clone(result.Warnings), r.Instance.Provisioning.Failure)
		}
		return errors.Join(r.Tx.SetOutcome(r.Run, result), r.AddWarnings(result.Warnings))
	})
	if !errors.Is(err, grain.ErrLeaseGone) {
		return err
	}
	var answer error
	err = s.reportEvenLate(ctx, token, func(r report) error {
		if answer = nil; r.Run.Outcome != "" {
			// The reply to an earlier call was lost.
			return nil
		}
		answer = grain.ErrLeaseGone
		if err := r.Tx.AppendLog(r.Run, result.Log, r.Now); err != nil {
			return err
		}
		if !r.Instance.Traits.Has(grain.Rerunnable) && r.Run.Action == grain.Deploy && r.Run.Applying && r.Instance.HoldsResources() {
			return r.addDeployment(result.Outputs)
		}
		return r.FinishLate(result)
	})
	return cmp.Or(err, answer)
}

func (r report) saveOutputs(result grain.Result) error {
	outputs := result.Outputs
	switch {
	case !r.Instance.Run.Applying || r.Run.Action == grain.Destroy || r.Run.Action.Provisions():
		return nil
	case result.Outcome == grain.Succeeded:
		if err := r.Tx.SetApplied(r.Run, outputs, r.Env.Sequence); err != nil || r.Instance.Traits.Has(grain.Rerunnable) {
			return err
		}
	case r.Instance.Traits.Has(grain.Rerunnable) || len(outputs) == 0:
		return nil
	default:
		// What the failed run did not get to is still as an earlier one left it.
		earlier, err := r.Tx.InstanceOutputs(r.Run.InstanceID)
		if err != nil {
			return err
		}
		outputs = values.Merge(earlier, outputs)
		if err := r.Tx.SetInstanceOutputs(r.Run.InstanceID, outputs); err != nil {
			return err
		}
	}
	return r.addDeployment(outputs)
}

// saveDrift takes the result of a run that looked for drift.
func (r report) saveDrift(result grain.Result) error {
	if r.Run.Action != grain.Drift || result.Outcome != grain.Planned {
		return nil
	}
	runs, err := r.Tx.InspectionRuns(r.Env.ID, r.Env.State.Inspection.Number)
	if run, current := runs[r.Run.Grain]; current && !r.Run.Cancel {
		was := r.Instance.Drifted
		r.Instance.Drifted, r.Instance.CheckedIn = len(run.Plan.Changes) > 0, r.Env.State.Inspection.Number
		r.Env.State.Inspection.NewDrift = r.Env.State.Inspection.NewDrift || r.Instance.Drifted && !was
	}
	return err
}

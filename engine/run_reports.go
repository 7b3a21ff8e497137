package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// Snapshot opens one of the snapshots that the run's spec or its code names.
func (s *AgentSession) Snapshot(ctx context.Context, token, digest string) (io.ReadCloser, error) {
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
	archive, err := s.engine.store.Snapshot(ctx, digest)
	return io.NopCloser(archive), err
}

// PlanBundle returns the plan that was approved for the run.
func (s *AgentSession) PlanBundle(ctx context.Context, token string) (bundle []byte, err error) {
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
func (s *AgentSession) Progress(ctx context.Context, token string, progress grain.Progress) error {
	return s.report(ctx, token, func(r report) error { return r.noteProgress(progress) })
}

func (r report) noteProgress(progress grain.Progress) error {
	if progress.Lock != nil {
		r.in.Lock = *progress.Lock
	}
	// The intent to apply has the last word on tools, and a progress report may be older than that.
	if progress.Tools.Terraform != "" && !r.in.Owned {
		if err := r.tx.SetTools(r.run, progress.Tools); err != nil {
			return err
		}
	}
	return r.tx.SetSteps(r.run, progress.Step, progress.Steps)
}

// AppendLog takes a log's chunks, even from a run that was given up on.
func (s *AgentSession) AppendLog(ctx context.Context, token string, chunks []grain.LogChunk) error {
	var run store.Run
	find := func(tx *store.Tx) (id string, err error) {
		run, err = s.anyRun(tx, token)
		return run.EnvironmentID, err
	}
	err := s.engine.store.Change(ctx, find, func(tx *store.Tx, _ string) error { return tx.AppendLog(run, chunks, s.engine.now()) })
	if err == nil {
		s.engine.changes.publish(run.EnvironmentID)
	}
	return err
}

// SavePlan stores the run's plan.
func (s *AgentSession) SavePlan(ctx context.Context, token string, plan grain.Plan) error {
	if max(len(plan.Bundle), len(plan.JSON)) > grain.MaxFileSize {
		return grain.Refuse("the plan is over the limit of %d MiB", grain.MaxFileSize>>20)
	}
	return s.report(ctx, token, func(r report) error {
		shown, err := r.withProvisioners(plan)
		return errors.Join(err, r.tx.SavePlan(r.run, shown))
	})
}

// BeginApply records that the run is about to change resources, unless it may not.
func (s *AgentSession) BeginApply(ctx context.Context, token string, intent grain.Intent) error {
	return s.report(ctx, token, func(r report) error {
		if r.run.Action.Provisions() {
			if err := r.env.State.BeginApply(r.in, intent, r.now); err != nil {
				return err
			}
			return r.keepCheckpoint(intent.Checkpoint)
		} else if !r.run.HasState && !r.in.Scripted {
			return grain.Refuse("not applied: the run has claimed no state")
		} else if err := r.checkNoStrays(); err != nil {
			return err
		}
		if err := r.env.State.BeginApply(r.in, intent, r.now); err != nil {
			return err
		} else if r.run.Action == grain.Destroy {
			return r.dropDeployments(intent.Undone)
		} else if err := r.recordApply(intent); err != nil {
			return err
		}
		return errors.Join(r.tx.SetTools(r.run, intent.Tools), r.tx.SetAttempted(r.run),
			r.tx.SetPlanDigest(r.run, intent.PlanDigest), r.beforeApply(intent))
	})
}

// Finish takes the run's result.
func (s *AgentSession) Finish(ctx context.Context, token string, result grain.Result) error {
	err := s.report(ctx, token, func(r report) error {
		err := r.tx.AppendLog(r.run, result.Log, r.now)
		if err == nil && result.Progress != nil {
			err = r.noteProgress(*result.Progress)
		}
		if err != nil {
			return err
		} else if r.run.Action == grain.Discover && result.Outcome == grain.Succeeded {
			// Placing instances moves them.
			result, err = r.takeUnits(result)
			r.in = r.env.State.Instance(r.run.Grain)
		}
		if err := errors.Join(err, r.keepOutputs(result), r.keepFiles(result), r.noteDrift(result)); err != nil {
			return err
		}
		if result.Disown {
			stored, err := r.tx.CurrentState(r.run.InstanceID)
			if err != nil {
				return err
			}
			// A stored state is proof that some apply did begin.
			result.Disown = stored.Version == 0
		}
		if r.in.Finish(result, r.run.PlanDigest); r.run.Action == grain.Deprovision && r.in.Provisioning.Failure != "" {
			result.Warnings = append(slices.Clone(result.Warnings), r.in.Provisioning.Failure)
		}
		return errors.Join(r.tx.SetOutcome(r.run, result), r.addWarnings(result.Warnings))
	})
	if !errors.Is(err, grain.ErrLeaseGone) {
		return err
	}
	var answer error
	err = s.reportEvenLate(ctx, token, func(r report) error {
		if answer = nil; r.run.Outcome != "" {
			// The reply to an earlier call was lost.
			return nil
		}
		answer = grain.ErrLeaseGone
		return errors.Join(r.tx.AppendLog(r.run, result.Log, r.now), r.finishLate(result))
	})
	return cmp.Or(err, answer)
}

func (r report) keepOutputs(result grain.Result) error {
	outputs := result.Outputs
	switch {
	case !r.in.Run.Applying || r.run.Action == grain.Destroy || r.run.Action.Provisions():
		return nil
	case result.Outcome == grain.Succeeded:
		if err := r.tx.SetApplied(r.run, outputs, r.env.Sequence); err != nil || !r.in.Scripted {
			return err
		}
	case !r.in.Scripted || len(outputs) == 0:
		return nil
	default:
		// What the failed run did not get to is still as an earlier one left it.
		earlier, err := r.tx.InstanceOutputs(r.run.InstanceID)
		if err != nil {
			return err
		}
		outputs = merged(earlier, outputs)
		if err := r.tx.SetInstanceOutputs(r.run.InstanceID, outputs); err != nil {
			return err
		}
	}
	return r.addDeployment(outputs)
}

func (r report) addWarnings(warnings []string) error {
	if len(warnings) == 0 {
		return nil
	}
	known, err := r.tx.Warnings(r.run.InstanceID)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		if !slices.Contains(known, warning) {
			known, err = append(known, warning), errors.Join(err, r.record("", "warning", r.run.Grain, warning))
		}
	}
	return errors.Join(err, r.tx.SetWarnings(r.run.InstanceID, known))
}

package dispatch

import (
	"github.com/torq-env/torq/engine/render"
	"github.com/torq-env/torq/engine/sources"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// describeRun joins the run's stored configuration with the secrets and outputs of this moment.
func describeRun(tx *store.Tx, env *store.Environment, run store.Run) (grain.Run, error) {
	snap, err := render.SnapshotOf(tx, env)
	if err != nil {
		return grain.Run{}, err
	}
	configuration, err := tx.Configuration(run.ConfigurationID)
	if err != nil {
		return grain.Run{}, err
	}
	in := snap.Env.State.Instance(run.Grain)
	job := grain.Run{
		ID: run.ID, EnvID: snap.Env.ID, Grain: run.Grain, Instance: run.InstanceID, Action: run.Action,
		Spec: configuration.Spec, Tools: configuration.Tools, Code: configuration.Code, Owned: in.Owned, PlanDigest: in.Gate.Digest,
		StateComplete: in.LastUpload == lifecycle.Complete, AlwaysAsks: in.Provisioning.Unapproved, Secrets: snap.Secrets(), LeftLock: in.Lock,
		Unwritten: in.LastUpload == lifecycle.Unwritten, AlreadyGone: env.State.Round.AlreadyGone && !run.Action.Inspects(),
	}
	if in.Restoring {
		job.Restore = snap.Instances.Named(in.Name).Backend
	}
	if err := addRecord(tx, snap, run, &job); err != nil {
		return job, err
	}
	if job.FilesOf, err = grainsWithFiles(tx, snap, run, job.Spec.Source); err != nil {
		return job, err
	}
	if job.GitAccess, err = sources.GitAccess(tx, snap.Env.Space, snap.Revision, job.Spec.Source); err != nil {
		return job, err
	}
	if job.Shell, err = tx.Shell(snap.Env.ID); err != nil || !in.Traits.Has(grain.ReadsUpstream) || run.Action.Provisions() {
		return job, err
	}
	job.Upstream, err = render.UpstreamUnits(tx, snap, in, job.Spec.Source, usesAppliedDeps(run.Action))
	return job, err
}

// usesAppliedDeps is true of the runs of what was applied earlier, for which the edges of that time count too.
func usesAppliedDeps(action grain.Action) bool { return action.Removes() || action.Inspects() }

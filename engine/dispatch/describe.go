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
	f, err := render.SnapshotOf(tx, env)
	if err != nil {
		return grain.Run{}, err
	}
	configuration, err := tx.Configuration(run.ConfigurationID)
	if err != nil {
		return grain.Run{}, err
	}
	in := f.Env.State.Instance(run.Grain)
	order := grain.Run{
		ID: run.ID, EnvID: f.Env.ID, Grain: run.Grain, Instance: run.InstanceID, Action: run.Action,
		Spec: configuration.Spec, Tools: configuration.Tools, Code: configuration.Code, Owned: in.Owned, PlanDigest: in.Gate.Digest,
		StateComplete: in.LastUpload == lifecycle.Complete, AlwaysAsks: in.Provisioning.Unapproved, Secrets: f.Secrets(), LeftLock: in.Lock,
		Unwritten: in.LastUpload == lifecycle.Unwritten, AlreadyGone: env.State.Round.AlreadyGone && !run.Action.Inspects(),
	}
	if in.Restoring {
		order.Restore = f.Instances.Named(in.Name).Backend
	}
	if err := addRecord(tx, f, run, &order); err != nil {
		return order, err
	}
	if order.FilesOf, err = grainsWithFiles(tx, f, run, order.Spec.Source); err != nil {
		return order, err
	}
	if order.GitAccess, err = sources.GitAccess(tx, f.Env.Space, f.Revision, order.Spec.Source); err != nil {
		return order, err
	}
	if order.Shell, err = tx.Shell(f.Env.ID); err != nil || !in.Traits.Has(grain.ReadsUpstream) || run.Action.Provisions() {
		return order, err
	}
	order.Upstream, err = render.UpstreamUnits(tx, f, in, order.Spec.Source, usesAppliedDeps(run.Action))
	return order, err
}

// usesAppliedDeps is true of the runs of what was applied earlier, for which the edges of that time count too.
func usesAppliedDeps(action grain.Action) bool { return action.Removes() || action.Inspects() }

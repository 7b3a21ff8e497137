package engine

import (
	"path"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// describeRun joins the run's stored configuration with the secrets and outputs of this moment.
func describeRun(tx *store.Tx, env *store.Environment, run store.Run) (grain.Run, error) {
	f, err := factsOf(tx, env)
	if err != nil {
		return grain.Run{}, err
	}
	configuration, err := tx.Configuration(run.ConfigurationID)
	if err != nil {
		return grain.Run{}, err
	}
	in := f.env.State.Instance(run.Grain)
	order := grain.Run{
		ID: run.ID, EnvID: f.env.ID, Grain: run.Grain, Instance: run.InstanceID, Action: run.Action,
		Spec: configuration.Spec, Tools: configuration.Tools, Owned: in.Owned, PlanDigest: in.Gate.Digest,
		StateComplete: in.StateComplete, AlwaysAsks: in.Provisioning.Unapproved, Secrets: f.secrets(), LeftLock: in.Lock,
		Unwritten: in.Unwritten,
	}
	if in.Restoring {
		order.Restore = f.instances[in.Name].Backend
	}
	// A plan shows the values that it replaces.
	earlier, err := tx.ConfigurationsInState(run)
	if err != nil {
		return order, err
	}
	for _, id := range earlier {
		applied, err := tx.Configuration(id)
		if order.Secrets = append(order.Secrets, applied.Spec.Secrets()...); err != nil {
			return order, err
		}
	}
	if in.Scripted && run.Action == grain.Destroy {
		order.Outputs = f.instances[in.Name].Outputs
	}
	if order.GitAccess, err = gitAccess(tx, f, order.Spec.Source); err != nil {
		return order, err
	}
	if order.Shell, err = tx.Shell(f.env.ID); err != nil || order.Spec.Kind != grain.Terragrunt || run.Action.Provisions() {
		return order, err
	}
	order.Upstream, err = upstreamUnits(tx, f, in, order.Spec.Source, run.Action == grain.Destroy || run.Action.Inspects())
	return order, err
}

// upstreamUnits lists the deployed grains that an instance depends on, directly or not, in its own
// repository. For a run of what was applied earlier, the edges of that time count too.
func upstreamUnits(tx *store.Tx, f facts, in *lifecycle.Instance, own grain.Source, earlierEdges bool) ([]grain.Unit, error) {
	distance := map[string]int{in.Name: 0}
	for queue := []string{in.Name}; len(queue) > 0; queue = queue[1:] {
		from := f.graph.Instance(queue[0])
		names := f.graph.Upstream(from)
		if earlierEdges {
			names = append(names, from.StandsOn...)
		}
		for _, name := range names {
			if _, seen := distance[name]; !seen {
				distance[name], queue = distance[queue[0]]+1, append(queue, name)
			}
		}
	}
	var units []grain.Unit
	for _, state := range f.env.State.Instances {
		other := f.instances[state.Name]
		// A grain whose state was restored may be destroyed after what it depends on.
		stood := state.HoldsResources() || state.Owned && !state.Leaving && f.env.State.EndMode != ""
		if distance[other.Name] == 0 || !stood || state.Scripted || state.Leaving && !earlierEdges {
			continue
		}
		configuration, err := tx.Configuration(other.AttemptedID)
		if err != nil {
			return nil, err
		}
		if at := configuration.Spec.Source; at.Snapshot == own.Snapshot || at.Store == own.Store && at.Repository == own.Repository {
			units = append(units, grain.Unit{
				Grain: other.Name, Path: path.Join(at.Path, configuration.Spec.Unit), Distance: distance[other.Name], Outputs: other.Outputs,
			})
		}
	}
	return units, nil
}

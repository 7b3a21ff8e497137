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
		Spec: configuration.Spec, Tools: configuration.Tools, Code: configuration.Code, Owned: in.Owned, PlanDigest: in.Gate.Digest,
		StateComplete: in.StateComplete, AlwaysAsks: in.Provisioning.Unapproved, Secrets: f.secrets(), LeftLock: in.Lock,
		Unwritten: in.Unwritten, AlreadyGone: env.State.Round.AlreadyGone && !run.Action.Inspects(),
	}
	if in.Restoring {
		order.Restore = f.instances.Named(in.Name).Backend
	}
	if err := addRecord(tx, f, run, &order); err != nil {
		return order, err
	}
	if order.FilesOf, err = grainsWithFiles(tx, f, run, order.Spec.Source); err != nil {
		return order, err
	}
	if order.GitAccess, err = gitAccess(tx, f, order.Spec.Source); err != nil {
		return order, err
	}
	if order.Shell, err = tx.Shell(f.env.ID); err != nil || order.Spec.Kind != grain.Terragrunt || run.Action.Provisions() {
		return order, err
	}
	order.Upstream, err = upstreamUnits(tx, f, in, order.Spec.Source, followsEarlierEdges(run.Action))
	return order, err
}

// followsEarlierEdges is true of the runs of what was applied earlier, for which the edges of that time count too.
func followsEarlierEdges(action grain.Action) bool { return action.Removes() || action.Inspects() }

// upstreamUnits lists the deployed grains that an instance depends on, directly or not, in its own repository.
func upstreamUnits(tx *store.Tx, f facts, in *lifecycle.Instance, own grain.Source, earlierEdges bool) ([]grain.Unit, error) {
	distance := distances(f.graph, in, earlierEdges)
	var units []grain.Unit
	for _, state := range f.env.State.Instances {
		other := f.instances.Named(state.Name)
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

// distances counts the edges from an instance to each that it depends on.
func distances(graph lifecycle.Graph, in *lifecycle.Instance, earlierEdges bool) map[string]int {
	distance := map[string]int{in.Name: 0}
	for queue := []string{in.Name}; len(queue) > 0; queue = queue[1:] {
		from := graph.Instance(queue[0])
		names := graph.Upstream(from)
		if earlierEdges {
			names = append(names, from.StandsOn...)
		}
		for _, name := range names {
			if _, seen := distance[name]; !seen {
				distance[name], queue = distance[queue[0]]+1, append(queue, name)
			}
		}
	}
	return distance
}

package render

import (
	"path"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// UpstreamUnits lists the deployed grains that an instance depends on, directly or not, in its own repository.
func UpstreamUnits(tx *store.Tx, snap EnvSnapshot, in *lifecycle.Instance, own grain.Source, withAppliedDeps bool) ([]grain.Unit, error) {
	distance := Distances(snap.Graph, in, withAppliedDeps)
	var units []grain.Unit
	for _, state := range snap.Env.State.Instances {
		other := snap.Instances.Named(state.Name)
		// A grain whose state was restored may be destroyed after what it depends on.
		applied := state.HoldsResources() || state.Owned && !state.Leaving() && snap.Env.State.EndMode != ""
		if distance[other.Name] == 0 || !applied || !state.Traits.Has(grain.TerraformState) || state.Leaving() && !withAppliedDeps {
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

// Distances counts the edges from an instance to each that it depends on.
func Distances(graph lifecycle.Graph, in *lifecycle.Instance, withAppliedDeps bool) map[string]int {
	distance := map[string]int{in.Name: 0}
	for queue := []string{in.Name}; len(queue) > 0; queue = queue[1:] {
		from := graph.Instance(queue[0])
		names := graph.Upstream(from)
		if withAppliedDeps {
			names = append(names, from.AppliedDeps...)
		}
		for _, name := range names {
			if _, seen := distance[name]; !seen {
				distance[name], queue = distance[queue[0]]+1, append(queue, name)
			}
		}
	}
	return distance
}

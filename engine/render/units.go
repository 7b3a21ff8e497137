package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// A grain with `modules: all` is a group. A run finds its units, and each becomes an instance, GRAIN/UNIT.

// isUnitGroup is true of the spec of such a grain, and false of those of its units.
func isUnitGroup(spec grain.Spec) bool { return spec.AllUnits && spec.Unit == "" }

// unitConfig is a unit's configuration: its grain's, whose start has been approved by then.
func unitConfig(whole Config, path string) Config {
	whole.Spec.Unit, whole.Spec.Approvals, whole.Spec.Outputs = path, nil, nil
	return whole
}

func UnitMembers(group *lifecycle.Instance, found []grain.FoundUnit) []store.NewInstance {
	members := make([]store.NewInstance, len(found))
	for i, unit := range found {
		members[i] = store.NewInstance{Name: group.Name + "/" + unit.Name, Parent: group.Name, Origin: store.Origin{Grain: unit.Name, Kind: group.Kind, Unit: unit.Path}}
		for _, name := range unit.DependsOn {
			members[i].DependsOn = append(members[i].DependsOn, group.Name+"/"+name)
		}
	}
	return members
}

// checkUnitOutputs finds what the grain lists, as UNIT or UNIT.NAME, and its units lack.
func (snap EnvSnapshot) checkUnitOutputs(group string) error {
	known := map[string]bool{}
	for _, unit := range snap.Graph.Members(group) {
		in := snap.Instances.Named(unit.Name)
		known[in.Grain] = true
		for name := range in.Outputs {
			known[in.Grain+"."+name] = true
		}
	}
	for _, listed := range snap.groups[group].Spec.Outputs {
		if !known[listed] {
			return fmt.Errorf("it lists the output %q, which no unit has; there are: %s", listed, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	return nil
}

// UnitOutputs is a grain's outputs as callers see them: an object for each unit.
func (snap EnvSnapshot) UnitOutputs(group string) map[string]json.RawMessage {
	outputs := map[string]json.RawMessage{}
	for _, unit := range snap.Graph.Members(group) {
		if in := snap.Instances.Named(unit.Name); in.Outputs != nil {
			outputs[in.Grain], _ = json.Marshal(values.ForDisplay(values.FromOutputs(in.Outputs), false))
		}
	}
	return outputs
}

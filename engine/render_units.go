package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// A grain with `modules: all` is a group. A run finds its units, and each becomes an instance, GRAIN/UNIT.

// isUnitGroup is true of the spec of such a grain, and false of those of its units.
func isUnitGroup(spec grain.Spec) bool { return spec.AllUnits && spec.Unit == "" }

// unitOf is a unit's configuration: its grain's, whose start has been approved by then.
func unitOf(whole configuration, path string) configuration {
	whole.spec.Unit, whole.spec.Approvals, whole.spec.Outputs = path, nil, nil
	return whole
}

func unitMembers(group string, found []grain.FoundUnit) []store.NewInstance {
	members := make([]store.NewInstance, len(found))
	for i, unit := range found {
		members[i] = store.NewInstance{Name: group + "/" + unit.Name, Parent: group, Origin: store.Origin{Grain: unit.Name, Kind: grain.Terragrunt, Unit: unit.Path}}
		for _, name := range unit.DependsOn {
			members[i].DependsOn = append(members[i].DependsOn, group+"/"+name)
		}
	}
	return members
}

// takeUnits places the units that a run found. A list that cannot be placed fails the run.
func (r report) takeUnits(result grain.Result) (grain.Result, error) {
	found, err := inOrder(result.Units)
	members := unitMembers(r.run.Grain, found)
	if err = cmp.Or(err, checkPlaces(&r.env.State, members)); err != nil {
		return grain.Result{Outcome: grain.Failed, Reason: err.Error()}, nil //nolint:nilerr // it is the run that fails
	}
	return result, errors.Join(r.tx.AddInstances(r.env, members), r.tx.SetFound(r.run, found))
}

// inOrder puts each unit after those that it depends on. It does not take an agent's word that they can be.
func inOrder(found []grain.FoundUnit) ([]grain.FoundUnit, error) {
	if len(found) == 0 {
		return nil, errors.New("its folder holds no Terragrunt unit")
	}
	var ordered []grain.FoundUnit
	placed := map[string]bool{}
	for waiting := slices.Clone(found); len(waiting) > 0; {
		before := len(waiting)
		waiting = slices.DeleteFunc(waiting, func(unit grain.FoundUnit) bool {
			ready := unit.Name != "" && filepath.IsLocal(unit.Path) && !slices.ContainsFunc(unit.DependsOn, func(name string) bool { return !placed[name] })
			if ready {
				ordered, placed[unit.Name] = append(ordered, unit), true
			}
			return ready
		})
		if len(waiting) == before {
			return nil, fmt.Errorf("its units cannot be put in order, from %q on: look for a cycle", waiting[0].Path)
		}
	}
	return ordered, nil
}

// checkUnitOutputs finds what the grain lists, as UNIT or UNIT.NAME, and its units lack.
func (f facts) checkUnitOutputs(group string) error {
	known := map[string]bool{}
	for _, unit := range f.graph.Members(group) {
		in := f.instances.Named(unit.Name)
		known[in.Grain] = true
		for name := range in.Outputs {
			known[in.Grain+"."+name] = true
		}
	}
	for _, listed := range f.nestings[group].spec.Outputs {
		if !known[listed] {
			return fmt.Errorf("it lists the output %q, which no unit has; there are: %s", listed, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	return nil
}

// unitOutputs is a grain's outputs as callers see them: an object for each unit.
func (f facts) unitOutputs(group string) map[string]json.RawMessage {
	outputs := map[string]json.RawMessage{}
	for _, unit := range f.graph.Members(group) {
		if in := f.instances.Named(unit.Name); in.Outputs != nil {
			outputs[in.Grain], _ = json.Marshal(shownValues(outputValues(in.Outputs), false))
		}
	}
	return outputs
}

package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/engine/render"
	"github.com/torq-env/torq/grain"
)

// addUnits places the units that a run found. A list that cannot be placed fails the run.
func (r report) addUnits(result grain.Result) (grain.Result, error) {
	found, err := sortUnits(result.Units)
	members := render.UnitMembers(r.Instance, found)
	if err = cmp.Or(err, render.CheckNewInstances(&r.Env.State, members)); err != nil {
		return grain.Result{Outcome: grain.Failed, Reason: err.Error()}, nil //nolint:nilerr // it is the run that fails
	}
	return result, errors.Join(r.Tx.AddInstances(r.Env, members), r.Tx.SetFoundUnits(r.Run, found))
}

// sortUnits puts each unit after those that it depends on. It does not take an agent's word that they can be.
func sortUnits(found []grain.FoundUnit) ([]grain.FoundUnit, error) {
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

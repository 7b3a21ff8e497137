package simulation

import (
	"path"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds"
)

// cloud is what really exists.
type cloud struct {
	resources []resource
	// standing has the grains from the start of an apply until the end of a destroy, each with those that it uses.
	standing map[string][]string
	// hasKept is true once a grain that is to be left standing has begun to apply.
	hasKept bool
}

type resource struct {
	name, grain string
	scripted    bool
}

func (w *world) create(j *job, role string) (name string) {
	name = w.unique(role + "_")
	w.resources = append(w.resources, resource{name, j.Grain, !kinds.Traits(j.Spec.Kind).Has(grain.Plans)})
	w.log("%s creates %s", j.name, name)
	return name
}

func (w *world) remove(j *job, name string) {
	w.resources = slices.DeleteFunc(w.resources, func(r resource) bool { return r.name == name })
	w.log("%s deletes %s", j.name, name)
}

// usedBy names the grains whose outputs a run was given, and the units that its own comes after.
func usedBy(run grain.Run) []string {
	used := noteOf(run).all(grainID)
	for _, unit := range unitsOf(noteOf(run)) {
		if unit.Path == run.Spec.Unit && unit.DependsOn != nil {
			used = append(used, path.Join(path.Dir(run.Grain), unit.DependsOn[0]))
		}
	}
	return used
}

// begin lets a job at the resources. Until it is through, they may use both what they did and what they are to.
func (w *world) begin(j *job, p plan) {
	w.checkAlone(j.Run)
	switch {
	case j.Action.Removes():
		w.checkDestroy(j)
	case !j.Action.Provisions():
		w.checkApproved(j, p)
		w.standing[j.Grain] = append(w.standing[j.Grain], usedBy(j.Run)...)
	}
	j.changing = true
}

func (w *world) complete(j *job) {
	if j.Action == grain.Destroy {
		delete(w.standing, j.Grain)
	} else if !j.Action.Provisions() {
		w.standing[j.Grain] = usedBy(j.Run)
	}
}

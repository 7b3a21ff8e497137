package engine

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// Plan is a grain's newest plan, with its secrets masked.
type Plan struct {
	Digest  string
	Changes []Change
	Text    string
	JSON    json.RawMessage
	// Waiting is true at a gate, and ReplacesStale if it took the place of an approved plan that went stale.
	Waiting, ReplacesStale bool
	// BeforeStart is true where the question is whether the grain may start. Text then says what it would be given.
	BeforeStart bool
	// Removal is true where the question is whether an update may destroy the grain.
	Removal bool
	// Units are the parts of the plan of a grain with `modules: all`. Its JSON has theirs, under "units".
	Units []UnitPlan
}

// UnitPlan is one unit's plan.
type UnitPlan struct {
	Name string
	Plan
}

// Change is one line of a plan's summary.
type Change = grain.Change

// Plan returns a grain's newest plan.
func (e *Engine) Plan(ctx context.Context, caller Caller, ref, name string) (plan Plan, err error) {
	err = e.withEnvironment(ctx, e.store.Read, caller, ref, func(ev event) error {
		if err := ev.checkKept(); err != nil {
			return err
		}
		in, err := findInstance(ev.env, name)
		if err == nil {
			plan, err = planOf(ev, in)
		}
		return err
	})
	return plan, err
}

func planOf(ev event, in *lifecycle.Instance) (Plan, error) {
	atGate := in.Status == lifecycle.GrainAtGate
	switch waiting := waitingWithin(ev.env, in); {
	case atGate && in.Leaving:
		return removalPlan(ev, in)
	case atGate && len(in.Approvals) > 0:
		return startPlan(ev.tx, ev.env.ID, in.Name)
	case in.Units:
		return wavePlan(ev, in)
	case waiting != "":
		return Plan{}, failure(ErrNotFound, "%s has no plan of its own; name one of its grains that wait: %s", in.Name, waiting)
	case in.Scripted:
		return Plan{}, failure(ErrNotFound, "%s is a shell or provision grain, which has no plan", in.Name)
	}
	return newestPlan(ev, in)
}

func newestPlan(ev event, in *lifecycle.Instance) (Plan, error) {
	saved, err := ev.tx.NewestPlan(ev.env.InstanceID(in.Name))
	if errors.Is(err, store.ErrNotFound) {
		return Plan{}, failure(ErrNotFound, "%s has no plan yet: it is %s", in.Name, in.Status)
	}
	plan := planView(saved)
	plan.Waiting = in.Status == lifecycle.GrainAtGate && in.Gate.Digest == saved.Digest
	plan.ReplacesStale = plan.Waiting && in.Gate.Replaced
	return plan, err
}

func planView(saved grain.Plan) Plan {
	return Plan{Digest: saved.Digest, Changes: saved.Changes, Text: saved.Text, JSON: saved.JSON}
}

// removalPlan stands in for a plan where an update has found, on its way, that a grain is no longer wanted.
func removalPlan(ev event, in *lifecycle.Instance) (Plan, error) {
	resources, err := ev.tx.Resources(ev.env.InstanceID(in.Name))
	plan := Plan{
		Digest: in.Gate.Digest, Waiting: true, Removal: true, JSON: json.RawMessage("{}"),
		Text: in.Name + " is no longer wanted. It is to be destroyed, with all that it made.\n",
	}
	for _, address := range resources {
		plan.Changes = append(plan.Changes, Change{Action: "destroy", Address: address})
	}
	return plan, err
}

// waitingWithin lists the members of a matrix or nested blueprint that are at a gate.
func waitingWithin(env *store.Environment, group *lifecycle.Instance) string {
	var names []string
	graph := env.State.Graph()
	for _, in := range graph.WithLeaving(group.Name) {
		if in.Name != group.Name && graph.Asks(in) {
			names = append(names, in.Name)
		}
	}
	return strings.Join(names, ", ")
}

package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/mask"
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
	// Applied is true if the grain is deployed, by this plan.
	Applied bool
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

// Plan returns a grain's newest plan or, if it is deployed, the newest that was applied.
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
	id := ev.env.InstanceID(in.Name)
	// It may have a newer plan, which was rejected and rolled back.
	if in.Status == lifecycle.GrainDeployed {
		if applied, err := ev.tx.AppliedPlan(id); !errors.Is(err, store.ErrNotFound) {
			plan := planView(applied)
			plan.Applied = true
			return plan, err
		}
	}
	saved, err := ev.tx.NewestPlan(id)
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

// startPlan stands in for a plan at the gate before a grain's start: it says what the grain would be given.
func startPlan(tx *store.Tx, envID, name string) (Plan, error) {
	f, err := readFacts(tx, envID)
	if err != nil {
		return Plan{}, err
	}
	stored, err := tx.Configuration(f.instances.Named(name).ConfigurationID)
	if err != nil {
		return Plan{}, err
	}
	in, spec := f.graph.Instance(name), stored.Spec
	approval := spec.Approvals[len(spec.Approvals)-len(in.Approvals)]
	var text strings.Builder
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%s: %s\n", label, strings.ReplaceAll(strings.TrimSpace(value), "\n", "\n    "))
		}
	}
	line("Approval", approval.Name)
	line("Message", approval.Message)
	line("Asked of", strings.Join(slices.Concat(approval.Users, approval.Groups), ", "))
	line("Kind", spec.Kind)
	line("Source", spec.Source.Path)
	for _, file := range spec.Files {
		line("File", file.Source.Path)
	}
	values := func(label string, given map[string]grain.Value) {
		visible := shownValues(given, false)
		for _, name := range slices.Sorted(maps.Keys(visible)) {
			line(label+" "+name, string(visible[name]))
		}
	}
	values("Input", spec.Inputs)
	values("Variable", spec.EnvVars)
	commands := func(label string, activity grain.Activity) {
		for _, command := range activity.Commands {
			line(label, command.Script)
			for i, value := range command.Values {
				if value.Sensitive {
					value.JSON = json.RawMessage(mask.Hidden)
				}
				line(fmt.Sprint("  torq_value_", i+1), string(value.JSON))
			}
		}
	}
	commands("Command", spec.Deploy)
	commands("At teardown", spec.Destroy)
	provisioners, _ := describeProvisioners(spec.Provisioning)
	text.WriteString(provisioners)
	return Plan{
		Digest: in.Gate.Digest, Text: showEscapes(newMask(f.secrets()).Hide(text.String())), JSON: json.RawMessage("{}"),
		Waiting: true, BeforeStart: true,
	}, nil
}

// showEscapes spells out escape sequences, which readers drop with whatever part of a command they enclose.
func showEscapes(text string) string { return strings.ReplaceAll(text, "\x1b", "␛") }

// wavePlan joins the plans of a grain's units: those that wait, or else the newest of each.
func wavePlan(ev event, group *lifecycle.Instance) (Plan, error) {
	graph := ev.env.State.Graph()
	units, digest := graph.Wave(group), graph.Appearance(group).Digest
	if digest == "" {
		units = graph.Members(group.Name)
	}
	whole, byUnit := Plan{Digest: digest, Waiting: digest != "", Applied: true}, map[string]json.RawMessage{}
	for _, unit := range units {
		plan, err := newestPlan(ev, unit)
		if errors.Is(err, ErrNotFound) {
			continue
		} else if err != nil {
			return Plan{}, err
		}
		name := strings.TrimPrefix(unit.Name, group.Name+"/")
		for _, change := range plan.Changes {
			whole.Changes = append(whole.Changes, Change{Action: change.Action, Address: name + ": " + change.Address})
		}
		whole.Text += "# " + name + "\n" + strings.TrimRight(plan.Text, "\n") + "\n\n"
		whole.Units, byUnit[name] = append(whole.Units, UnitPlan{name, plan}), plan.JSON
		whole.Applied = whole.Applied && plan.Applied
		whole.ReplacesStale = whole.ReplacesStale || whole.Waiting && plan.ReplacesStale
	}
	if len(whole.Units) == 0 {
		return Plan{}, failure(ErrNotFound, "%s has no plan yet: it is %s", group.Name, graph.Appearance(group).Status)
	}
	harm := []string{"destroy", "replace", "forget", "import", "update", "create", "move", "output"}
	slices.SortStableFunc(whole.Changes, func(a, b Change) int { return slices.Index(harm, a.Action) - slices.Index(harm, b.Action) })
	var err error
	whole.JSON, err = json.Marshal(map[string]map[string]json.RawMessage{"units": byUnit})
	return whole, err
}

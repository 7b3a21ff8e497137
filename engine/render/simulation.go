package render

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// Simulation plays a change through in memory, with the real rules and renderer, as if every apply
// succeeded and left its outputs as they are. So it finds, before anything starts, what would be
// refused, what would run and what would vanish.
type Simulation struct {
	*renderer
	// Placed are all its instances, and outcomes what became of those that could be rendered.
	Placed   []store.NewInstance
	Outcomes map[string]Outcome
}

// NextRevision is the change to simulate.
type NextRevision struct {
	Number    int
	Revision  store.Revision
	Instances []store.NewInstance
	// Reopen begins the change's round.
	Reopen func(*lifecycle.Environment) error
}

// Simulate fails if the change would be refused.
func (s *Service) Simulate(ctx context.Context, f EnvSnapshot, contents spaces.Contents, p NextRevision) (*Simulation, error) {
	env := *f.Env
	env.State, env.Revision = env.State.Clone(), p.Number
	f.Env, f.Revision, f.groups = &env, p.Revision, map[string]Config{}
	f.Captured = f.Captured.With(p.Revision.Read)
	r := &Simulation{renderer: s.newRenderer(f, contents), Outcomes: map[string]Outcome{}}
	state := &env.State
	if err := p.Reopen(state); err != nil {
		return nil, fault.FromRefusal(err)
	}
	state.ExpiresAt, state.Inspection, state.Round.Began = time.Time{}, lifecycle.Inspection{}, env.Sequence
	r.place(p.Instances)
	for {
		decision := lifecycle.Decide(*state, s.DB.Now())
		*state = decision.Next
		r.Graph, r.scopes = state.Graph(), map[string]*blueprintScope{}
		if len(decision.Render)+len(decision.FinishGroups) == 0 {
			return r, nil
		}
		if err := r.step(ctx, decision); err != nil {
			return nil, err
		}
	}
}

func (r *Simulation) place(instances []store.NewInstance) {
	for _, in := range instances {
		record := r.Instances.Named(in.Name)
		if r.Env.State.Place(in.Placed()) {
			record = store.Instance{ID: record.ID}
		}
		record.Name, record.Origin = in.Name, in.Origin
		r.Instances = r.Instances.With(record)
	}
	r.Placed = append(r.Placed, instances...)
}

// step takes a rendering that fails as one that needs an output that is not there yet.
func (r *Simulation) step(ctx context.Context, decision lifecycle.Decision) error {
	state, failures, conclusions := &r.Env.State, map[string]error{}, map[string]groupOutputs{}
	for _, name := range decision.FinishGroups {
		conclusions[name], failures[name] = r.renderGroupOutputs(ctx, name)
	}
	for _, name := range decision.Render {
		r.Outcomes[name], failures[name] = r.renderInstance(ctx, name)
	}
	for _, name := range decision.FinishGroups {
		record := r.Instances.Named(name)
		record.Outputs = conclusions[name]
		r.Instances = r.Instances.With(record)
		state.Instance(name).FinishGroup()
	}
	for _, name := range decision.Render {
		if failures[name] == nil {
			failures[name] = r.record(ctx, name, r.Outcomes[name])
		}
	}
	for name, err := range failures {
		if errors.Is(err, fault.ErrRefused) {
			return err
		} else if err != nil {
			delete(r.Outcomes, name)
			state.Instance(name).FailRendering(r.secrets.Hide(err.Error()))
		}
	}
	return nil
}

func (r *Simulation) record(ctx context.Context, name string, o Outcome) (err error) {
	if spec := o.Config.Spec; isUnitGroup(spec) {
		if o.members, err = r.likelyUnits(ctx, name, spec.Source); err != nil {
			return err
		}
	}
	if err := o.record(&r.Env.State, name); err != nil {
		return err
	}
	in := r.Env.State.Instance(name)
	if in.Approvals = nil; o.IsGroup() {
		r.groups[name] = o.Config
	} else {
		in.MarkUnchanged()
	}
	r.place(o.members)
	return nil
}

// likelyUnits are those that the grain had, less those whose folder has gone. Only a run can find new ones.
func (r *Simulation) likelyUnits(ctx context.Context, name string, at grain.Source) ([]store.NewInstance, error) {
	index, err := r.service.Sources.Index(ctx, at.Snapshot)
	gone := map[string]bool{}
	found := slices.DeleteFunc(slices.Clone(r.Instances.Named(name).Found), func(unit grain.FoundUnit) bool {
		gone[unit.Name] = !strings.Contains(unit.Path, ".terragrunt-stack") && !index.IsDir(path.Join(at.Path, unit.Path))
		return gone[unit.Name]
	})
	for i, unit := range found {
		found[i].DependsOn = slices.DeleteFunc(slices.Clone(unit.DependsOn), func(name string) bool { return gone[name] })
	}
	if err == nil && len(found) == 0 {
		err = errors.New("its units are found when it runs")
	}
	return UnitMembers(r.Graph.Instance(name), found), err
}

// Removals names what would be destroyed. Whatever lies in a group that could not be rendered is in doubt, and left out.
func (r *Simulation) Removals() (names []string) {
	for _, in := range r.Graph.WithLeaving("") {
		around := r.Graph.Instance(in.Parent)
		for around != nil && around.Absent() {
			around = r.Graph.Instance(around.Parent)
		}
		if in.IsToBeRemoved() && (!in.Absent() || around == nil || around.Rendered || around.Settled()) {
			names = append(names, in.Name)
		}
	}
	return names
}

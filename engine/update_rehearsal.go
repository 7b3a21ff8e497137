package engine

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// rehearsal plays a change through in memory, with the real rules and renderer, as if every apply
// succeeded and left its outputs as they are. So it finds, before anything starts, what would be
// refused, what would run and what would vanish.
type rehearsal struct {
	*renderer
	// placed are all its instances, and outcomes what became of those that could be rendered.
	placed   []store.NewInstance
	outcomes map[string]renderOutcome
}

func (e *Engine) rehearse(ctx context.Context, f facts, contents spaceContents, p *proposal) (*rehearsal, error) {
	env := *f.env
	env.State, env.Revision = env.State.Clone(), p.number
	f.env, f.revision, f.nestings = &env, p.revision, map[string]configuration{}
	f.read = f.read.With(p.revision.Read)
	r := &rehearsal{renderer: e.newRenderer(f, contents), outcomes: map[string]renderOutcome{}}
	state := &env.State
	if err := p.reopen(state, true); err != nil {
		return nil, forCaller(err)
	}
	state.ExpiresAt, state.Inspection, state.Round.Began = time.Time{}, lifecycle.Inspection{}, env.Sequence
	r.place(p.instances)
	for {
		decision := lifecycle.Decide(*state, e.now())
		*state = decision.Next
		r.graph, r.levels = state.Graph(), map[string]*level{}
		if len(decision.Render)+len(decision.Conclude) == 0 {
			return r, nil
		}
		if err := r.step(ctx, decision); err != nil {
			return nil, err
		}
	}
}

func (r *rehearsal) place(instances []store.NewInstance) {
	for _, in := range instances {
		record := r.instances.Named(in.Name)
		if r.env.State.Place(in.Placed()) {
			record = store.Instance{ID: record.ID}
		}
		record.Name, record.Origin = in.Name, in.Origin
		r.instances = r.instances.With(record)
	}
	r.placed = append(r.placed, instances...)
}

// step takes a rendering that fails as one that needs an output that is not there yet.
func (r *rehearsal) step(ctx context.Context, decision lifecycle.Decision) error {
	state, failures, conclusions := &r.env.State, map[string]error{}, map[string]conclusion{}
	for _, name := range decision.Conclude {
		conclusions[name], failures[name] = r.conclude(ctx, name)
	}
	for _, name := range decision.Render {
		r.outcomes[name], failures[name] = r.renderInstance(ctx, name)
	}
	for _, name := range decision.Conclude {
		record := r.instances.Named(name)
		record.Outputs = conclusions[name]
		r.instances = r.instances.With(record)
		state.Instance(name).Conclude()
	}
	for _, name := range decision.Render {
		if failures[name] == nil {
			failures[name] = r.open(ctx, name, r.outcomes[name])
		}
	}
	for name, err := range failures {
		if errors.Is(err, ErrRefused) {
			return err
		} else if err != nil {
			delete(r.outcomes, name)
			state.Instance(name).FailRendering(r.secrets.Hide(err.Error()))
		}
	}
	return nil
}

func (r *rehearsal) open(ctx context.Context, name string, o renderOutcome) (err error) {
	if spec := o.made.spec; isUnitGroup(spec) {
		if o.members, err = r.likelyUnits(ctx, name, spec.Source); err != nil {
			return err
		}
	}
	if err := o.record(&r.env.State, name); err != nil {
		return err
	}
	in := r.env.State.Instance(name)
	if in.Approvals = nil; o.isGroup() {
		r.nestings[name] = o.made
	} else {
		in.Confirm()
	}
	r.place(o.members)
	return nil
}

// likelyUnits are those that the grain had, less those whose folder has gone. Only a run can find new ones.
func (r *rehearsal) likelyUnits(ctx context.Context, name string, at grain.Source) ([]store.NewInstance, error) {
	index, err := r.engine.snapshotIndex(ctx, at.Snapshot)
	gone := map[string]bool{}
	found := slices.DeleteFunc(slices.Clone(r.instances.Named(name).Found), func(unit grain.FoundUnit) bool {
		gone[unit.Name] = !strings.Contains(unit.Path, ".terragrunt-stack") && !index.IsDir(path.Join(at.Path, unit.Path))
		return gone[unit.Name]
	})
	for i, unit := range found {
		found[i].DependsOn = slices.DeleteFunc(slices.Clone(unit.DependsOn), func(name string) bool { return gone[name] })
	}
	if err == nil && len(found) == 0 {
		err = errors.New("its units are found when it runs")
	}
	return unitMembers(name, found), err
}

// removals names what would be destroyed. Whatever lies in a group that could not be rendered is in doubt, and left out.
func (r *rehearsal) removals() (names []string) {
	for _, in := range r.graph.WithLeaving("") {
		around := r.graph.Instance(in.Parent)
		for around != nil && around.Absent {
			around = r.graph.Instance(around.Parent)
		}
		if in.Vanishes() && (!in.Absent || around == nil || around.Rendered || around.Settled()) {
			names = append(names, in.Name)
		}
	}
	return names
}

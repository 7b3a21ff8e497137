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

// Simulation runs a change in memory, with the real rules and renderer, as if every apply succeeded and left its
// outputs unchanged. It finds what would be refused, run or destroyed, before anything starts.
type Simulation struct {
	*renderer
	// Placed are all the instances, and Outcomes has those that could be rendered.
	Placed   []store.NewInstance
	Outcomes map[string]Outcome
}

type NextRevision struct {
	Number    int
	Revision  store.Revision
	Instances []store.NewInstance
	// Reopen begins the change's round.
	Reopen func(*lifecycle.Environment) error
}

// Simulate simulates a change. It fails if the change would be refused.
func (s *Service) Simulate(ctx context.Context, snap EnvSnapshot, contents spaces.Contents, next NextRevision) (*Simulation, error) {
	env := *snap.Env
	env.State, env.Revision = env.State.Clone(), next.Number
	snap.Env, snap.Revision, snap.groups = &env, next.Revision, map[string]Config{}
	snap.Captured = snap.Captured.With(next.Revision.Read)
	sim := &Simulation{renderer: s.newRenderer(snap, contents), Outcomes: map[string]Outcome{}}
	state := &env.State
	if err := next.Reopen(state); err != nil {
		return nil, fault.FromRefusal(err)
	}
	state.ExpiresAt, state.Inspection, state.Round.Began = time.Time{}, lifecycle.Inspection{}, env.Sequence
	sim.place(next.Instances)
	for {
		decision := lifecycle.Decide(*state, s.DB.Now())
		*state = decision.Next
		sim.Graph, sim.scopes = state.Graph(), map[string]*blueprintScope{}
		if len(decision.Render)+len(decision.FinishGroups) == 0 {
			return sim, nil
		}
		if err := sim.step(ctx, decision); err != nil {
			return nil, err
		}
	}
}

func (s *Simulation) place(instances []store.NewInstance) {
	for _, in := range instances {
		record := s.Instances.Named(in.Name)
		if s.Env.State.Place(in.Placed()) {
			record = store.Instance{ID: record.ID}
		}
		record.Name, record.Origin = in.Name, in.Origin
		s.Instances = s.Instances.With(record)
	}
	s.Placed = append(s.Placed, instances...)
}

// step does the renderings of one decision. If one fails without a refusal, it assumes that an output is not there yet.
func (s *Simulation) step(ctx context.Context, decision lifecycle.Decision) error {
	state, failures, outputs := &s.Env.State, map[string]error{}, map[string]groupOutputs{}
	for _, name := range decision.FinishGroups {
		outputs[name], failures[name] = s.renderGroupOutputs(ctx, name)
	}
	for _, name := range decision.Render {
		s.Outcomes[name], failures[name] = s.renderInstance(ctx, name)
	}
	for _, name := range decision.FinishGroups {
		record := s.Instances.Named(name)
		record.Outputs = outputs[name]
		s.Instances = s.Instances.With(record)
		state.Instance(name).FinishGroup()
	}
	for _, name := range decision.Render {
		if failures[name] == nil {
			failures[name] = s.record(ctx, name, s.Outcomes[name])
		}
	}
	for name, err := range failures {
		if errors.Is(err, fault.ErrRefused) {
			return err
		} else if err != nil {
			delete(s.Outcomes, name)
			state.Instance(name).FailRendering(s.space.Secrets.Hide(err.Error()))
		}
	}
	return nil
}

func (s *Simulation) record(ctx context.Context, name string, o Outcome) (err error) {
	if spec := o.Config.Spec; isUnitGroup(spec) {
		if o.members, err = s.likelyUnits(ctx, name, spec.Source); err != nil {
			return err
		}
	}
	if err := o.record(&s.Env.State, name); err != nil {
		return err
	}
	in := s.Env.State.Instance(name)
	in.Approvals = nil
	if o.IsGroup() {
		s.groups[name] = o.Config
	} else {
		in.MarkUnchanged()
	}
	s.place(o.members)
	return nil
}

// likelyUnits returns the units that the grain had, less those whose folder is gone. Only a run can find new ones.
func (s *Simulation) likelyUnits(ctx context.Context, name string, at grain.Source) ([]store.NewInstance, error) {
	index, err := s.service.Sources.Index(ctx, at.Snapshot)
	gone := map[string]bool{}
	found := slices.DeleteFunc(slices.Clone(s.Instances.Named(name).Found), func(unit grain.FoundUnit) bool {
		gone[unit.Name] = !strings.Contains(unit.Path, ".terragrunt-stack") && !index.IsDir(path.Join(at.Path, unit.Path))
		return gone[unit.Name]
	})
	for i, unit := range found {
		found[i].DependsOn = slices.DeleteFunc(slices.Clone(unit.DependsOn), func(name string) bool { return gone[name] })
	}
	if err == nil && len(found) == 0 {
		err = errors.New("its units are found when it runs")
	}
	return UnitMembers(s.Graph.Instance(name), found), err
}

// Removals names what would be destroyed. It leaves out the members of a group that could not be rendered, since they
// may stay.
func (s *Simulation) Removals() (names []string) {
	for _, in := range s.Graph.WithLeaving("") {
		around := s.Graph.Instance(in.Parent)
		for around != nil && around.Absent() {
			around = s.Graph.Instance(around.Parent)
		}
		if in.IsToBeRemoved() && (!in.Absent() || around == nil || around.Rendered || around.Settled()) {
			names = append(names, in.Name)
		}
	}
	return names
}

package engine

import (
	"context"
	"errors"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/mask"
	"github.com/torq-env/torq/store"
)

// renderer works outside any transaction, from the facts of one moment.
type renderer struct {
	facts
	engine  *Engine
	space   *reader
	secrets *mask.Set
	levels  map[string]*level
}

// outcome stores what was rendered. A rendering's own error is stored too, as a failure.
type outcome func(event) error

// render does the renderings that a decision asks for, and stores those that are still wanted. So
// the first stored rendering wins.
func (e *Engine) render(ctx context.Context, id string, asked lifecycle.Decision) (lifecycle.Decision, error) {
	r := &renderer{engine: e, levels: map[string]*level{}}
	var in space
	err := e.store.Read(ctx, func(tx *store.Tx) (err error) {
		if r.facts, err = readFacts(tx, id); err == nil {
			in, err = e.readSpace(tx, r.env.Space)
		}
		return err
	})
	if err != nil {
		return lifecycle.Decision{}, err
	}
	r.space = newReader(in, r.read, r.facts.secrets())
	r.space.freeze(r.revision.Read)
	r.secrets = r.space.secrets

	starts, conclusions := r.each(ctx, asked.Render, r.start), r.each(ctx, asked.Conclude, r.conclude)
	var results outcome
	if asked.RenderOutputs {
		results = r.results(ctx)
	}
	_, next, err := e.commit(ctx, byID(id), func(ev event) error {
		if ev.env.Revision != r.env.Revision {
			return nil
		}
		if err := r.space.keep(ev); err != nil {
			return err
		}
		wanted := lifecycle.Decide(ev.env.State, ev.now)
		if wanted.RenderOutputs && results != nil {
			return results(ev)
		}
		return errors.Join(keep(ev, starts, wanted.Render), keep(ev, conclusions, wanted.Conclude))
	})
	return next, err
}

func (r *renderer) each(ctx context.Context, names []string, render func(context.Context, string) (outcome, error)) map[string]outcome {
	outcomes := map[string]outcome{}
	for _, name := range names {
		var err error
		if outcomes[name], err = render(ctx, name); err != nil {
			outcomes[name] = r.failure(name, err)
		}
	}
	return outcomes
}

func (r *renderer) failure(name string, cause error) outcome {
	return func(ev event) error {
		ev.env.State.Instance(name).FailRendering(r.secrets.Hide(cause.Error()))
		return nil
	}
}

func keep(ev event, outcomes map[string]outcome, wanted []string) error {
	for _, name := range wanted {
		if store := outcomes[name]; store != nil {
			if err := store(ev); err != nil {
				return err
			}
		}
	}
	return nil
}

// level returns the blueprint that a group nests, or for "" the environment's own, with all that its templates can read.
func (r *renderer) level(ctx context.Context, group string) (at *level, err error) {
	if at = r.levels[group]; at != nil {
		return at, nil
	}
	if group == "" {
		at, err = r.engine.topLevel(r.env, r.revision, r.space)
	} else if at, err = r.levelOf(ctx, group); err == nil {
		at, err = at.inner(ctx, group, r.nestings[group])
	}
	if err != nil {
		return nil, err
	}
	at.scope.Grains, r.levels[group] = r.grainScopes(group), at
	return at, nil
}

// levelOf returns the blueprint that has an instance's grain.
func (r *renderer) levelOf(ctx context.Context, name string) (*level, error) {
	if r.instances[name].MatrixKey != "" {
		name = r.graph.Instance(name).Parent
	}
	return r.level(ctx, r.graph.Instance(name).Parent)
}

// start renders an instance whose dependencies are done. It may turn out to be skipped, or a group.
func (r *renderer) start(ctx context.Context, name string) (outcome, error) {
	in := r.instances[name]
	at, err := r.levelOf(ctx, name)
	if err != nil {
		return nil, err
	}
	g, err := at.grain(in.Grain)
	if err != nil {
		return nil, err
	}
	laidOut := len(r.graph.Members(name)) > 0
	if r.isMatrix(name) {
		return r.open(name, configuration{}, nil), nil
	}
	if in.MatrixKey == "" && !laidOut {
		if expansion, err := g.Expand(at.scope); err != nil {
			return nil, err
		} else if expansion.Skipped || expansion.Instances != nil {
			return r.expand(name, g, expansion), nil
		}
	}
	spec, err := g.Render(at.scopeOf(in.Origin))
	if err != nil {
		return nil, err
	}
	made, err := at.configure(g, spec)
	if err != nil || g.Kind != grain.Blueprint {
		return r.open(name, made, nil), err
	}
	inner, err := at.enter(ctx, name, g, made)
	if err != nil {
		return nil, err
	} else if laidOut {
		return r.open(name, inner.inherited, nil), nil
	}
	members, err := layOut(ctx, inner)
	return r.open(name, inner.inherited, members.instances), err
}

// expand skips an instance, or makes it a matrix.
func (r *renderer) expand(name string, g blueprint.Grain, expansion blueprint.Expansion) outcome {
	return func(ev event) (err error) {
		ev.env.State.Instance(name).MaxParallel = expansion.MaxParallel
		if expansion.Skipped {
			ev.env.State.Instance(name).Skip(whenIsFalse)
			return nil
		}
		if len(expansion.Instances) == 0 {
			ev.env.State.Instance(name).Skip("its matrix is empty")
		}
		return r.open(name, configuration{}, matrixMembers(name, g, expansion))(ev)
	}
}

// open stores an instance's configuration, and any members that it brings.
func (r *renderer) open(name string, made configuration, members []store.NewInstance) outcome {
	return func(ev event) error {
		if err := checkRoom(&ev.env.State, members); err != nil {
			return r.failure(name, err)(ev)
		}
		ev.env.State.Instance(name).SetRendered(made.spec.Gated, made.keep, questions(made.spec.Approvals)...)
		return errors.Join(ev.tx.Configure(ev.env.InstanceID(name), made.on, made.spec), ev.tx.AddInstances(ev.env, members))
	}
}

// checkRoom says whether an environment can take more instances.
func checkRoom(env *lifecycle.Environment, more []store.NewInstance) error {
	if len(more) == 0 {
		return nil
	}
	taken, groups := map[string]bool{}, map[string]bool{}
	for _, in := range env.Instances {
		taken[in.Name], groups[in.Parent] = true, true
	}
	for _, in := range more {
		groups[in.Parent] = true
	}
	if delete(groups, ""); len(taken)+len(more)-len(groups) > blueprint.MaxGrains {
		return errTooManyGrains
	}
	return checkNames(taken, more)
}

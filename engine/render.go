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

func (e *Engine) newRenderer(f facts, in space) *renderer {
	r := &renderer{facts: f, engine: e, space: newReader(in, f.read, f.secrets()), levels: map[string]*level{}}
	r.space.freeze(f.revision.Read)
	r.secrets = r.space.secrets
	return r
}

// readAll reads an environment, and what its space offers it.
func (e *Engine) readAll(ctx context.Context, find finder) (f facts, in space, err error) {
	err = e.store.Read(ctx, func(tx *store.Tx) error {
		id, err := find(tx)
		if err == nil {
			f, err = readFacts(tx, id)
		}
		if err == nil {
			in, err = e.readSpace(tx, f.env.Space)
		}
		if err == nil {
			in.memory, err = tx.Memory(id)
		}
		return err
	})
	return f, in, err
}

// outcome stores what was rendered. A rendering's own error is stored too, as a failure.
type outcome func(event) error

// render does the renderings that a decision asks for, and stores those that are still wanted. So
// the first stored rendering wins.
func (e *Engine) render(ctx context.Context, id string, asked lifecycle.Decision) (lifecycle.Decision, error) {
	f, in, err := e.readAll(ctx, byID(id))
	if err != nil {
		return lifecycle.Decision{}, err
	}
	ctx, outage := store.WatchOutages(ctx)
	r := e.newRenderer(f, in)
	starts, conclusions := each(ctx, r, asked.Render, r.start), each(ctx, r, asked.Conclude, r.conclude)
	var results, rollBack outcome
	if asked.RenderOutputs {
		results = r.results(ctx)
	}
	if asked.RollBack {
		if rollBack, err = e.rollBackUnasked(ctx, f, in); err != nil {
			return lifecycle.Decision{}, err
		}
	}
	// A snapshot that could not be read just now is no fault of the grain's.
	if err := outage(); err != nil {
		return lifecycle.Decision{}, err
	}
	_, next, err := e.commit(ctx, byID(id), func(ev event) error {
		if ev.env.State.Round.Number != asked.Next.Round.Number || ev.env.State.Round.Number != f.env.State.Round.Number {
			return nil
		}
		if err := r.space.keep(ev); err != nil {
			return err
		}
		switch wanted := lifecycle.Decide(ev.env.State, ev.now); {
		case wanted.RollBack && rollBack != nil:
			return rollBack(ev)
		case wanted.RenderOutputs && results != nil:
			return results(ev)
		default:
			return errors.Join(keep(ev, starts, wanted.Render), keep(ev, conclusions, wanted.Conclude))
		}
	})
	return next, err
}

// rendered is what became of an instance, which can be stored.
type rendered interface {
	store(ev event, name string) error
}

func each[T rendered](ctx context.Context, r *renderer, names []string, render func(context.Context, string) (T, error)) map[string]outcome {
	outcomes := map[string]outcome{}
	for _, name := range names {
		made, err := render(ctx, name)
		outcomes[name] = func(ev event) error {
			if err == nil {
				if err = made.store(ev, name); !errors.Is(err, ErrRefused) {
					return err
				}
			}
			ev.env.State.Instance(name).FailRendering(r.secrets.Hide(err.Error()))
			return nil
		}
	}
	return outcomes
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
func (r *renderer) start(ctx context.Context, name string) (opening, error) {
	in := r.instances[name]
	if in.Unit != "" {
		return r.compare(ctx, name, opening{made: unitOf(r.nestings[r.graph.Instance(name).Parent], in.Unit)})
	} else if r.isMatrix(name) {
		return opening{}, nil
	}
	at, err := r.levelOf(ctx, name)
	if err != nil {
		return opening{}, err
	}
	g, err := at.grain(in.Grain)
	if err != nil {
		return opening{}, err
	}
	laidOut := len(r.graph.Members(name)) > 0
	if in.MatrixKey == "" && !laidOut {
		if expansion, err := g.Expand(at.scope); err != nil || expansion.Skipped || expansion.Instances != nil {
			return expanded(name, g, expansion), err
		}
	}
	spec, err := g.Render(at.scopeOf(in.Origin))
	if err != nil {
		return opening{}, err
	}
	var o opening
	if o.made, err = at.configure(g, spec); err == nil && g.Kind == grain.Blueprint {
		o, err = nesting(ctx, at, name, g, o.made, laidOut)
	} else if err == nil {
		err = r.engine.digestFiles(ctx, &o.made.spec.Provisioning, o.made.spec.Source)
	}
	if err != nil {
		return opening{}, err
	}
	return r.compare(ctx, name, o)
}

// expanded skips an instance, or makes it a matrix.
func expanded(name string, g blueprint.Grain, expansion blueprint.Expansion) opening {
	o := opening{maxParallel: expansion.MaxParallel, members: matrixMembers(name, g, expansion)}
	if o.unwanted = expansion.Skipped; o.unwanted {
		o.skipped = whenIsFalse
	} else if len(o.members) == 0 {
		o.skipped = "its matrix is empty"
	}
	return o
}

func nesting(ctx context.Context, at *level, name string, g blueprint.Grain, made configuration, laidOut bool) (opening, error) {
	inner, err := at.enter(ctx, name, g, made)
	if err != nil {
		return opening{}, err
	} else if laidOut {
		return opening{made: inner.inherited}, nil
	}
	members, err := layOut(ctx, inner)
	return opening{made: inner.inherited, members: members.instances}, err
}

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
	space   *spaceReader
	secrets *mask.Set
	levels  map[string]*level
}

func (e *Engine) newRenderer(f facts, contents spaceContents) *renderer {
	r := &renderer{facts: f, engine: e, space: newSpaceReader(contents, f.read, f.secrets()), levels: map[string]*level{}}
	r.space.freeze(f.revision.Read)
	r.secrets = r.space.secrets
	return r
}

// readFactsAndSpace reads an environment, and what its space offers it.
func (e *Engine) readFactsAndSpace(ctx context.Context, find finder) (f facts, contents spaceContents, err error) {
	err = e.store.Read(ctx, func(tx *store.Tx) error {
		id, err := find(tx)
		if err == nil {
			f, err = readFacts(tx, id)
		}
		if err == nil {
			contents, err = e.readSpace(tx, f.env.Space)
		}
		if err == nil {
			contents.storedRandom, err = tx.RandomValues(id)
		}
		return err
	})
	return f, contents, err
}

// saveFunc stores what was rendered. A rendering's own error is stored too, as a failure.
type saveFunc func(event) error

// render does the renderings that a decision asks for, and stores those that are still wanted. So
// the first stored rendering wins.
func (e *Engine) render(ctx context.Context, id string, asked lifecycle.Decision) (lifecycle.Decision, error) {
	f, contents, err := e.readFactsAndSpace(ctx, byID(id))
	if err != nil {
		return lifecycle.Decision{}, err
	}
	ctx, outage := store.WatchOutages(ctx)
	r := e.newRenderer(f, contents)
	starts, conclusions := renderEach(ctx, r, asked.Render, r.renderInstance), renderEach(ctx, r, asked.Conclude, r.conclude)
	var results, rollBack saveFunc
	if asked.RenderOutputs {
		results = r.renderResults(ctx)
	}
	if asked.RollBack {
		if rollBack, err = e.rollBackUnasked(ctx, f, contents); err != nil {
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
		if err := r.space.saveReadings(ev); err != nil {
			return err
		}
		switch wanted := lifecycle.Decide(ev.env.State, ev.now); {
		case wanted.RollBack && rollBack != nil:
			return rollBack(ev)
		case wanted.RenderOutputs && results != nil:
			return results(ev)
		default:
			return errors.Join(saveWanted(ev, starts, wanted.Render), saveWanted(ev, conclusions, wanted.Conclude))
		}
	})
	return next, err
}

// savable is what became of an instance, which can be stored.
type savable interface {
	store(ev event, name string) error
}

func renderEach[T savable](ctx context.Context, r *renderer, names []string, render func(context.Context, string) (T, error)) map[string]saveFunc {
	outcomes := map[string]saveFunc{}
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

func saveWanted(ev event, outcomes map[string]saveFunc, wanted []string) error {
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
	return r.level(ctx, r.nestedIn(name))
}

// renderInstance renders an instance whose dependencies are done. It may turn out to be skipped, or a group.
func (r *renderer) renderInstance(ctx context.Context, name string) (renderOutcome, error) {
	in := r.instances[name]
	if in.Unit != "" {
		return r.compare(ctx, name, renderOutcome{made: unitOf(r.nestings[r.graph.Instance(name).Parent], in.Unit)})
	} else if r.isMatrix(name) {
		return renderOutcome{}, nil
	}
	at, err := r.levelOf(ctx, name)
	if err != nil {
		return renderOutcome{}, err
	}
	g, err := at.grain(in.Grain)
	if err != nil {
		return renderOutcome{}, err
	}
	laidOut := len(r.graph.Members(name)) > 0
	if in.MatrixKey == "" && !laidOut {
		if expansion, err := g.Expand(at.scope); err != nil || expansion.Skipped || expansion.Instances != nil {
			return expansionOutcome(name, g, expansion), err
		}
	}
	spec, err := g.Render(at.scopeOf(in.Origin))
	if err != nil {
		return renderOutcome{}, err
	}
	var o renderOutcome
	if o.made, err = at.configure(g, spec); err == nil && g.Kind == grain.Blueprint {
		o, err = renderNested(ctx, at, name, g, o.made, laidOut)
	} else if err == nil {
		err = r.engine.digestFiles(ctx, &o.made.spec.Provisioning, o.made.spec.Source)
	}
	if err != nil {
		return renderOutcome{}, err
	}
	return r.compare(ctx, name, o)
}

// expansionOutcome skips an instance, or makes it a matrix.
func expansionOutcome(name string, g blueprint.Grain, expansion blueprint.Expansion) renderOutcome {
	o := renderOutcome{maxParallel: expansion.MaxParallel, members: matrixMembers(name, g, expansion)}
	if o.unwanted = expansion.Skipped; o.unwanted {
		o.skipped = whenIsFalse
	} else if len(o.members) == 0 {
		o.skipped = "its matrix is empty"
	}
	return o
}

func renderNested(ctx context.Context, at *level, name string, g blueprint.Grain, made configuration, laidOut bool) (renderOutcome, error) {
	inner, err := at.enter(ctx, name, g, made)
	if err != nil {
		return renderOutcome{}, err
	} else if laidOut {
		return renderOutcome{made: inner.inherited}, nil
	}
	members, err := layOut(ctx, inner)
	return renderOutcome{made: inner.inherited, members: members.instances}, err
}

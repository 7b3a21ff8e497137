package engine

import (
	"context"
	"errors"

	"github.com/torq-env/torq/engine/lifecycle"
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

// saveFunc stores what was rendered. A rendering's own error is stored too, as a failure.
type saveFunc func(event) error

// render does the renderings that a decision asks for, and stores those that are still wanted. So
// the first stored rendering wins.
func (e *Engine) render(ctx context.Context, id string, asked lifecycle.Decision) (lifecycle.Decision, error) {
	f, contents, err := e.readFactsAndSpace(ctx, byID(id))
	if err != nil {
		return lifecycle.Decision{}, err
	}
	defer f.env.State.Recycle()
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
		if err := r.space.saveCapturedSecrets(ev); err != nil {
			return err
		}
		wanted := lifecycle.Decide(ev.env.State, ev.now)
		switch wanted.Next.Recycle(); {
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

// savable is the result of rendering an instance, or of concluding a group.
type savable interface {
	store(ev event, name string) error
}

// renderEach renders the named instances, and returns how to store each.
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

// saveWanted stores those of the renderings that the newest decision still asks for.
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

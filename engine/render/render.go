// Package render turns a blueprint into instances, and their templates into the specs that agents run.
//
// [Service.LayOut] expands matrices and nested blueprints at a launch or an update, and finds every error that shows
// before any grain has run. [Service.Render] renders the instances whose dependencies are done and, in an update,
// compares each with its last apply. [Service.Simulate] runs a whole update in memory. All work from an [EnvSnapshot],
// outside any transaction, and commit nothing.
package render

import (
	"context"
	"errors"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/sources"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/grain/lifecycle"
)

type Service struct {
	DB      access.DB
	Sources *sources.Service
	Spaces  *spaces.Service
}

// renderer renders from one snapshot of an environment, outside any transaction.
type renderer struct {
	EnvSnapshot
	service *Service
	space   *SpaceReader
	scopes  map[string]*blueprintScope
}

func (s *Service) newRenderer(snap EnvSnapshot, contents spaces.Contents) *renderer {
	r := &renderer{
		EnvSnapshot: snap, service: s, space: NewSpaceReader(contents, snap.Captured, snap.Secrets()),
		scopes: map[string]*blueprintScope{},
	}
	r.space.Freeze(snap.Revision.Read)
	return r
}

// SaveFunc stores what was rendered. If rendering failed, it stores the failure.
type SaveFunc func(event.Event) error

// Rendering is the result of the renderings that one decision asked for. It has yet to be stored.
type Rendering struct {
	space             *SpaceReader
	instances, groups map[string]SaveFunc
	results           SaveFunc
}

// Render does the renderings that a decision asks for.
func (s *Service) Render(ctx context.Context, snap EnvSnapshot, contents spaces.Contents, asked lifecycle.Decision) Rendering {
	r := s.newRenderer(snap, contents)
	rendering := Rendering{space: r.space, instances: renderEach(ctx, r, asked.Render, r.renderInstance)}
	rendering.groups = renderEach(ctx, r, asked.FinishGroups, r.renderGroupOutputs)
	if asked.RenderOutputs {
		rendering.results = r.renderResults(ctx)
	}
	return rendering
}

// Save stores those renderings that the environment still wants, so of two that race the first wins. If the environment
// wants a rollback, Save calls rollBack instead.
func (r Rendering) Save(ev event.Event, rollBack SaveFunc) error {
	if err := r.space.SaveCapturedSecrets(ev); err != nil {
		return err
	}
	wanted := lifecycle.Decide(ev.Env.State, ev.Now)
	wanted.Next.Recycle()
	switch {
	case wanted.RollBack && rollBack != nil:
		return rollBack(ev)
	case wanted.RenderOutputs && r.results != nil:
		return r.results(ev)
	}
	if err := saveWanted(ev, r.instances, wanted.Render); err != nil {
		return err
	}
	return saveWanted(ev, r.groups, wanted.FinishGroups)
}

// savable is a rendered instance, or a group's rendered outputs.
type savable interface {
	save(ev event.Event, name string) error
}

// renderEach renders the named instances, and returns how to store each.
func renderEach[T savable](ctx context.Context, r *renderer, names []string, render func(context.Context, string) (T, error)) map[string]SaveFunc {
	outcomes := map[string]SaveFunc{}
	for _, name := range names {
		result, err := render(ctx, name)
		outcomes[name] = func(ev event.Event) error {
			if err == nil {
				err = result.save(ev, name)
				if !errors.Is(err, fault.ErrRefused) {
					return err
				}
			}
			ev.Env.State.Instance(name).FailRendering(r.space.Secrets.Hide(err.Error()))
			return nil
		}
	}
	return outcomes
}

// saveWanted stores those of the renderings that the newest decision still asks for.
func saveWanted(ev event.Event, outcomes map[string]SaveFunc, wanted []string) error {
	for _, name := range wanted {
		if save := outcomes[name]; save != nil {
			if err := save(ev); err != nil {
				return err
			}
		}
	}
	return nil
}

// scope returns the blueprint that a group nests, or for "" the environment's own, with all that its templates can read.
func (r *renderer) scope(ctx context.Context, group string) (scope *blueprintScope, err error) {
	if known := r.scopes[group]; known != nil {
		return known, nil
	}
	if group == "" {
		scope, err = r.service.topScope(r.Env, r.Revision, r.space)
	} else if scope, err = r.scope(ctx, r.NestedIn(group)); err == nil {
		scope, err = scope.inner(ctx, group, r.groups[group])
	}
	if err != nil {
		return nil, err
	}
	scope.data.Grains, r.scopes[group] = r.grainScopes(group), scope
	return scope, nil
}

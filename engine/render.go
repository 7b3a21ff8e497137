package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// defaultTimeout bounds a run whose grain sets no timeout.
const defaultTimeout = time.Hour

// facts is all that is stored of an environment's current revision.
type facts struct {
	env       *store.Environment
	revision  store.Revision
	instances []store.Instance
}

func readFacts(tx *store.Tx, id string) (f facts, err error) {
	if f.env, err = tx.Environment(id); err != nil {
		return f, err
	}
	if f.revision, err = tx.Revision(f.env); err != nil {
		return f, err
	}
	f.instances, err = tx.Instances(id)
	return f, err
}

// rendering is one grain's values, or why there are none.
type rendering struct {
	agent string
	spec  grain.Spec
	keep  bool
	err   error
}

// render does the renderings that a decision asks for, outside any transaction, and stores those
// that are still wanted. So the first stored rendering wins.
func (e *Engine) render(ctx context.Context, id string, asked lifecycle.Decision) (lifecycle.Decision, error) {
	var f facts
	err := e.store.Read(ctx, func(tx *store.Tx) (err error) {
		f, err = readFacts(tx, id)
		return err
	})
	if err != nil {
		return lifecycle.Decision{}, err
	}
	scope, secrets := newScope(f.env, f.revision, f.instances), newMask(f.secrets())
	parsed, parseErr := e.blueprints.get(f.env, f.revision)

	renderings := map[string]rendering{}
	for _, name := range asked.Render {
		renderings[name] = rendering{err: parseErr}
		if parseErr == nil {
			at := slices.IndexFunc(parsed.Grains, func(g blueprint.Grain) bool { return g.Name == name })
			renderings[name] = e.renderGrain(parsed.Grains[at], scope, f.revision)
		}
	}
	var outputs map[string]blueprint.Value
	outputsErr := parseErr
	if asked.RenderOutputs && parseErr == nil {
		outputs, outputsErr = parsed.RenderOutputs(scope)
	}

	_, next, err := e.commit(ctx, byID(id), func(ev event) error {
		if ev.env.Revision != f.env.Revision {
			return nil
		}
		wanted := lifecycle.Decide(ev.env.State, ev.now)
		for _, name := range wanted.Render {
			switch made, ok := renderings[name]; {
			case !ok:
			case made.err != nil:
				ev.env.State.Instance(name).FailRendering(secrets.Hide(made.err.Error()))
			default:
				ev.env.State.Instance(name).SetRendered(made.spec.Gated, made.keep)
				if err := ev.tx.Configure(ev.env.InstanceID(name), made.agent, made.spec); err != nil {
					return err
				}
			}
		}
		switch {
		case !asked.RenderOutputs || !wanted.RenderOutputs:
		case outputsErr != nil:
			ev.env.State.OutputsError = secrets.Hide(outputsErr.Error())
		default:
			ev.env.State.HasOutputs = true
			return ev.tx.SetOutputs(id, markSecrets(convertValues[grain.Value](outputs), secrets))
		}
		return nil
	})
	return next, err
}

func newScope(env *store.Environment, revision store.Revision, instances []store.Instance) blueprint.Scope {
	scope := blueprint.Scope{
		Inputs: convertValues[blueprint.Value](revision.Inputs), Grains: map[string]blueprint.GrainScope{},
		EnvID: env.ID, EnvironmentName: env.Name, BlueprintName: env.Blueprint, SpaceName: env.Space,
	}
	for i, in := range instances {
		if env.State.Instances[i].Status == lifecycle.GrainDeployed {
			scope.Grains[in.Name] = blueprint.GrainScope{Outputs: convertValues[blueprint.Value](outputValues(in.Outputs)), Active: true}
		}
	}
	return scope
}

func (e *Engine) renderGrain(g blueprint.Grain, scope blueprint.Scope, revision store.Revision) rendering {
	spec, err := g.Render(scope)
	if err != nil {
		return rendering{err: err}
	}
	var made rendering
	made.agent, made.err = e.chooseAgent(g, spec, revision)
	pin := func(at blueprint.Source) grain.Source {
		digest, known := revision.Snapshots[at.Store]
		if !known {
			made.err = errors.Join(made.err, unknownStore(at))
		}
		return grain.Source{Snapshot: digest, Path: at.Path}
	}
	made.spec = grain.Spec{
		Kind: g.Kind, Engine: spec.Engine, Source: pin(spec.Source), TFVersion: spec.TFVersion, TGVersion: spec.TGVersion,
		Gated: !spec.AutoApprove, State: grain.StateMode(spec.State), Timeout: cmp.Or(spec.Timeout, defaultTimeout),
		Inputs: convertValues[grain.Value](spec.Inputs), EnvVars: convertValues[grain.Value](spec.EnvVars),
		Outputs: spec.Outputs, Hooks: map[string]grain.Hook{},
	}
	for name, declared := range spec.Hooks {
		hook := grain.Hook{Script: pin(declared.Source)}
		for _, argument := range declared.Arguments {
			hook.Arguments = append(hook.Arguments, grain.Value(argument))
		}
		made.spec.Hooks[name] = hook
	}
	made.keep = spec.Mode == "no-termination" || made.spec.State == grain.StateAdopt && spec.Mode != "managed"
	return made
}

func (e *Engine) chooseAgent(g blueprint.Grain, spec blueprint.Spec, revision store.Revision) (string, error) {
	agent := cmp.Or(revision.Agent, spec.Agent, LocalAgent)
	if err := e.checkAgent(agent); err != nil {
		return "", fmt.Errorf("%s: grain %s: %w", g.Position, g.Name, err)
	}
	return agent, nil
}

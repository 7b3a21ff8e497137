package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
)

// defaultTimeout bounds a run whose grain sets no timeout.
const defaultTimeout = time.Hour

// configuration is a rendered grain, as it is stored.
type configuration struct {
	agent string
	spec  grain.Spec
	keep  bool
}

// configure chooses a rendered grain's agent and pins its sources. In a preview, those that are not
// known yet stay zero.
func (l *level) configure(g blueprint.Grain, spec blueprint.Spec) (configuration, error) {
	var mistakes error
	pin := func(at blueprint.Source) grain.Source {
		pinned, err := l.pin(at)
		mistakes = errors.Join(mistakes, err)
		return pinned
	}
	made := configuration{agent: cmp.Or(l.revision.Agent, spec.Agent, l.inherited.agent, LocalAgent), spec: grain.Spec{
		Kind: g.Kind, Engine: spec.Engine, Source: pin(spec.Source), TFVersion: spec.TFVersion, TGVersion: spec.TGVersion,
		Gated: !spec.AutoApprove, State: grain.StateMode(spec.State), Timeout: cmp.Or(spec.Timeout, defaultTimeout),
		Inputs: convertValues[grain.Value](spec.Inputs), EnvVars: map[string]grain.Value{}, Outputs: spec.Outputs,
		Hooks: map[string]grain.Hook{}, Directories: map[string]grain.Source{},
		Deploy: activity(spec.Deploy), Destroy: activity(spec.Destroy),
	}}
	maps.Copy(made.spec.EnvVars, l.inherited.spec.EnvVars)
	maps.Copy(made.spec.EnvVars, convertValues[grain.Value](spec.EnvVars))
	for name, hook := range spec.Hooks {
		made.spec.Hooks[name] = grain.Hook{Script: pin(hook.Source), Arguments: convertList(hook.Arguments)}
	}
	for name, at := range spec.Directories {
		made.spec.Directories[name] = pin(at)
	}
	for _, file := range spec.Files {
		made.spec.Files = append(made.spec.Files, grain.File{Source: pin(file.Source), Name: file.Name})
	}
	for _, approval := range spec.Approvals {
		made.spec.Approvals = append(made.spec.Approvals, grain.Approval(approval))
	}
	if made.spec.Gated && (g.Kind == grain.Shell || g.Kind == grain.Blueprint) {
		// It has no plan to approve, so the question comes before it starts.
		if made.spec.Gated = false; len(spec.Approvals) == 0 {
			made.spec.Approvals = []grain.Approval{{}}
		}
	}
	made.keep = l.inherited.keep || spec.Mode == "no-termination" || made.spec.State == grain.StateAdopt && spec.Mode != "managed"
	if err := l.engine.checkAgent(made.agent); err != nil && g.Kind != grain.Blueprint {
		mistakes = errors.Join(mistakes, fmt.Errorf("%s: grain %s: %w", g.Position, g.Name, err))
	}
	return made, mistakes
}

// pin finds the snapshot that holds a source.
func (l *level) pin(at blueprint.Source) (grain.Source, error) {
	digest, known := l.revision.Snapshots[at.Store]
	switch {
	case at.Path == "":
		return grain.Source{}, nil
	case at.URL != "":
		return grain.Source{}, fmt.Errorf("%s: this version of torq does not fetch a source by its URL; "+
			"give the source a store, and say where that is with --store NAME=DIR", at.Position)
	case at.Store == "":
		digest = l.home
	case !known:
		return grain.Source{}, fmt.Errorf("%s: the store %q is not known; say where it is with --store %s=DIR", at.Position, at.Store, at.Store)
	}
	return grain.Source{Snapshot: digest, Path: at.Path}, nil
}

func activity(from blueprint.Activity) grain.Activity {
	to := grain.Activity{ContinueOnError: from.ContinueOnError}
	for _, c := range from.Commands {
		to.Commands = append(to.Commands, grain.Command{Name: c.Name, Script: c.Script, Values: convertList(c.Values), Outputs: c.Outputs})
	}
	return to
}

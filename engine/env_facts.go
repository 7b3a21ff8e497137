package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// facts is all that is stored of an environment's current revision. Views, renderings and runs are all made from it.
type facts struct {
	env       *store.Environment
	graph     lifecycle.Graph
	revision  store.Revision
	instances store.Instances
	// nestings holds the configuration of each nested blueprint, and each grain of many units, that has been rendered.
	nestings map[string]configuration
	// read has the last that the environment saw of each parameter and credential.
	read store.CapturedSecrets
}

func readFacts(tx *store.Tx, id string) (facts, error) {
	env, err := tx.Environment(id)
	if err != nil {
		return facts{}, err
	}
	return factsOf(tx, env)
}

// factsOf is for an environment that has been loaded, and not changed since.
func factsOf(tx *store.Tx, env *store.Environment) (f facts, err error) {
	f.env = env
	if f.revision, f.read, err = tx.RevisionAndCapturedSecrets(env); err != nil {
		return f, err
	}
	f.read = f.revision.Read.With(f.read)
	if f.instances, err = tx.Instances(env); err != nil {
		return f, err
	}
	f.graph, f.nestings = f.env.State.Graph(), map[string]configuration{}
	for i, in := range f.instances.All() {
		if in.Kind != grain.Blueprint && !env.State.Instances[i].Units || in.ConfigurationID == "" {
			continue
		}
		stored, err := tx.Configuration(in.ConfigurationID)
		if err != nil {
			return f, err
		}
		f.nestings[in.Name] = configuration{stored.Placement, stored.Spec, f.graph.Instance(in.Name).Keep, stored.Code}
	}
	return f, nil
}

// secrets lists the sensitive inputs of the environment and its nested blueprints, its grains' sensitive
// outputs, and every value that it has read of a sensitive parameter.
func (f facts) secrets() []json.RawMessage {
	secrets := sensitiveValues(f.revision.Inputs)
	for _, secret := range f.read.Secrets {
		secrets = append(secrets, textValue(secret, true).JSON)
	}
	for _, nesting := range f.nestings {
		secrets = append(secrets, sensitiveValues(nesting.spec.Inputs)...)
	}
	for _, in := range f.instances.All() {
		for _, output := range in.Outputs {
			if output.Sensitive {
				secrets = append(secrets, output.Value)
			}
		}
	}
	return secrets
}

// isMatrix is true for an instance whose members are its own grain, once for each combination of values.
func (f facts) isMatrix(name string) bool {
	members := f.graph.Members(name)
	return len(members) > 0 && f.instances.Named(members[0].Name).MatrixKey != ""
}

// grainScopes is what templates can read of the grains of one blueprint: those that a launch is done with.
func (f facts) grainScopes(group string) map[string]blueprint.GrainScope {
	scopes := make(map[string]blueprint.GrainScope, len(f.graph.Members(group)))
	for _, in := range f.graph.Members(group) {
		if in.Settled() {
			scopes[f.instances.Named(in.Name).Grain] = f.grainScope(in)
		}
	}
	return scopes
}

func (f facts) grainScope(in *lifecycle.Instance) blueprint.GrainScope {
	switch {
	case !in.Rendered || in.Status == lifecycle.GrainFailed:
		return blueprint.GrainScope{}
	// Only a matrix with no values is skipped after it has been rendered.
	case f.isMatrix(in.Name) || in.Units || in.Status == lifecycle.GrainSkipped || in.Leaving:
		scope := blueprint.GrainScope{Instances: map[string]blueprint.GrainScope{}}
		for _, member := range f.graph.Members(in.Name) {
			if member.Status == lifecycle.GrainDeployed {
				origin := f.instances.Named(member.Name).Origin
				scope.Instances[cmp.Or(origin.MatrixKey, origin.Grain)], scope.Active = f.grainScope(member), true
			}
		}
		return scope
	}
	outputs := f.instances.Named(in.Name).Outputs
	scope := blueprint.GrainScope{Active: true, Outputs: map[string]blueprint.Value{}, Commands: map[string]map[string]blueprint.Value{}}
	for key, output := range outputs {
		if output.Absent {
			scope.Absent = append(scope.Absent, key)
			continue
		}
		value := blueprint.Value{JSON: output.Value, Sensitive: output.Sensitive}
		if scope.Outputs[key] = value; output.Command == "" {
			continue
		}
		if scope.Commands[output.Command] == nil {
			scope.Commands[output.Command] = map[string]blueprint.Value{}
		}
		scope.Commands[output.Command][strings.TrimPrefix(key, output.Command+".")] = value
	}
	return scope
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

// nestedIn names the instance that nests an instance's blueprint, or is empty for the environment's own.
func (f facts) nestedIn(name string) string {
	if f.instances.Named(name).MatrixKey != "" {
		name = f.graph.Instance(name).Parent
	}
	return f.graph.Instance(name).Parent
}

package render

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// EnvSnapshot is all that is stored of an environment's current revision. Views, renderings and runs are all made from it.
type EnvSnapshot struct {
	Env       *store.Environment
	Graph     lifecycle.Graph
	Revision  store.Revision
	Instances store.Instances
	// groups holds the configuration of each nested blueprint, and each grain of many units, that has been rendered.
	groups map[string]Config
	// Captured has the last that the environment saw of each parameter and credential.
	Captured store.CapturedSecrets
}

func ReadEnv(tx *store.Tx, id string) (EnvSnapshot, error) {
	env, err := tx.Environment(id)
	if err != nil {
		return EnvSnapshot{}, err
	}
	return SnapshotOf(tx, env)
}

// SnapshotOf is for an environment that has been loaded, and not changed since.
func SnapshotOf(tx *store.Tx, env *store.Environment) (snap EnvSnapshot, err error) {
	snap.Env = env
	if snap.Revision, snap.Captured, err = tx.RevisionAndCapturedSecrets(env); err != nil {
		return snap, err
	}
	snap.Captured = snap.Revision.Read.With(snap.Captured)
	if snap.Instances, err = tx.Instances(env); err != nil {
		return snap, err
	}
	snap.Graph, snap.groups = snap.Env.State.Graph(), map[string]Config{}
	for i, in := range snap.Instances.All() {
		if in.Kind != grain.Blueprint && !env.State.Instances[i].Units || in.ConfigurationID == "" {
			continue
		}
		stored, err := tx.Configuration(in.ConfigurationID)
		if err != nil {
			return snap, err
		}
		snap.groups[in.Name] = Config{stored.Placement, stored.Spec, snap.Graph.Instance(in.Name).Keep, stored.Code}
	}
	return snap, nil
}

// Secrets lists the sensitive inputs of the environment and its nested blueprints, its grains' sensitive
// outputs, and every value that it has read of a sensitive parameter.
func (snap EnvSnapshot) Secrets() []json.RawMessage {
	secrets := values.Secrets(snap.Revision.Inputs)
	secrets = values.AppendTexts(secrets, snap.Captured.Secrets)
	for _, nesting := range snap.groups {
		secrets = append(secrets, values.Secrets(nesting.Spec.Inputs)...)
	}
	for _, in := range snap.Instances.All() {
		for _, output := range in.Outputs {
			if output.Sensitive {
				secrets = append(secrets, output.Value)
			}
		}
	}
	return secrets
}

// isMatrix is true for an instance whose members are its own grain, once for each combination of values.
func (snap EnvSnapshot) isMatrix(name string) bool {
	members := snap.Graph.Members(name)
	return len(members) > 0 && snap.Instances.Named(members[0].Name).MatrixKey != ""
}

// grainScopes is what templates can read of the grains of one blueprint: those that a launch is done with.
func (snap EnvSnapshot) grainScopes(group string) map[string]blueprint.GrainScope {
	scopes := make(map[string]blueprint.GrainScope, len(snap.Graph.Members(group)))
	for _, in := range snap.Graph.Members(group) {
		if in.Settled() {
			scopes[snap.Instances.Named(in.Name).Grain] = snap.grainScope(in)
		}
	}
	return scopes
}

func (snap EnvSnapshot) grainScope(in *lifecycle.Instance) blueprint.GrainScope {
	switch {
	case !in.Rendered || in.Status == lifecycle.GrainFailed:
		return blueprint.GrainScope{}
	// Only a matrix with no values is skipped after it has been rendered.
	case snap.isMatrix(in.Name) || in.Units || in.Status == lifecycle.GrainSkipped || in.Leaving():
		scope := blueprint.GrainScope{Instances: map[string]blueprint.GrainScope{}}
		for _, member := range snap.Graph.Members(in.Name) {
			if member.Status == lifecycle.GrainDeployed {
				origin := snap.Instances.Named(member.Name).Origin
				scope.Instances[cmp.Or(origin.MatrixKey, origin.Grain)], scope.Active = snap.grainScope(member), true
			}
		}
		return scope
	}
	outputs := snap.Instances.Named(in.Name).Outputs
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

// ReadEnvAndSpace reads an environment, and what its space offers it.
func (s *Service) ReadEnvAndSpace(ctx context.Context, find event.Finder) (snap EnvSnapshot, contents spaces.Contents, err error) {
	err = s.DB.Read(ctx, func(tx *store.Tx) error {
		id, err := find(tx)
		if err == nil {
			snap, err = ReadEnv(tx, id)
		}
		if err == nil {
			contents, err = s.Spaces.ReadContents(tx, snap.Env.Space)
		}
		if err == nil {
			contents.StoredRandom, err = tx.RandomValues(id)
		}
		return err
	})
	return snap, contents, err
}

// NestedIn names the instance that nests an instance's blueprint, or is empty for the environment's own.
func (snap EnvSnapshot) NestedIn(name string) string {
	if snap.Instances.Named(name).MatrixKey != "" {
		name = snap.Graph.Instance(name).Parent
	}
	return snap.Graph.Instance(name).Parent
}

package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
)

// ScopeOf sorts a deployed instance's stored outputs by what gave them: the grain, a command or a hook.
func ScopeOf(outputs map[string]grain.Output) blueprint.GrainScope {
	type byName = map[string]blueprint.Value
	scope := blueprint.GrainScope{Active: true, Outputs: byName{}, Printed: byName{}, Commands: map[string]byName{}, Hooks: map[string]byName{}}
	add := func(to map[string]byName, giver, key string, value blueprint.Value) {
		if to[giver] == nil {
			to[giver] = byName{}
		}
		to[giver][strings.TrimPrefix(key, giver+".")] = value
	}
	for key, output := range outputs {
		switch value := (blueprint.Value{JSON: output.Value, Sensitive: output.Sensitive}); {
		case output.Absent:
			scope.Absent = append(scope.Absent, key)
		case output.Hook != "":
			add(scope.Hooks, output.Hook, key, value)
		case output.Printed:
			scope.Printed[output.Command] = value
		case output.Command != "":
			add(scope.Commands, output.Command, key, value)
			fallthrough
		default:
			scope.Outputs[key] = value
		}
	}
	// A hook's output is the grain's too, unless its name is taken.
	for _, hook := range slices.Sorted(maps.Keys(scope.Hooks)) {
		for name, value := range scope.Hooks[hook] {
			if _, taken := scope.Outputs[name]; !taken {
				scope.Outputs[name] = value
			}
		}
	}
	return scope
}

// SplitOutputs separates an instance's own outputs from those of its hooks.
func SplitOutputs(outputs map[string]grain.Output) (own, ofHooks map[string]grain.Output) {
	own = maps.Clone(outputs)
	for key, output := range outputs {
		if output.Hook == "" {
			continue
		} else if ofHooks == nil {
			ofHooks = map[string]grain.Output{}
		}
		ofHooks[key] = output
		delete(own, key)
	}
	return own, ofHooks
}

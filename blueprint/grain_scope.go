package blueprint

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/torq-env/torq/blueprint/internal/template"
)

// GrainScope is what templates can read of one grain. The zero value is a grain that was skipped,
// whose outputs are an error to read.
type GrainScope struct {
	// Outputs holds all of the module's outputs, whether or not the grain lists them.
	Outputs map[string]Value
	// Absent names a nested blueprint's outputs that read a skipped grain, and so have no value.
	Absent []string
	// Commands holds a shell grain's outputs again, by the command that gave them.
	Commands map[string]map[string]Value
	// Printed holds what a shell grain's commands printed, by their names. It has only those that a template reads.
	Printed map[string]Value `json:",omitempty"`
	// Hooks holds the outputs of the grain's hooks, by the hook that gave them.
	Hooks map[string]map[string]Value `json:",omitempty"`
	// Instances is not nil for a grain with a matrix, and holds each deployed instance by its key.
	Instances map[string]GrainScope
	// Active is true for a grain that was deployed. It is read as .grains.NAME.is_active.
	Active bool
}

func (g GrainScope) entry(name string) template.Entry {
	owner := fmt.Sprintf(" of grain %q", name)
	outputs, skipped := g.allOutputs(name), g.Instances == nil && !g.Active && g.Outputs == nil
	if skipped {
		outputs = template.Entry{Absent: fmt.Sprintf("grain %q was skipped, so it has no outputs; test its is_active first", name)}
	}
	entry := table("part", owner, map[string]template.Entry{
		"outputs":   outputs,
		"is_active": {JSON: json.RawMessage(strconv.FormatBool(g.Active))},
	})
	entry.Table.Fallback = func(part string) (template.Entry, bool) {
		step := slices.Index(commandsPath, part)
		switch {
		case step < 0 && part != "scripts":
			return template.Entry{}, false
		case skipped:
			return outputs, true
		case step < 0:
			return g.scripts(name, owner), true
		}
		inner := g.commands(owner)
		for _, key := range slices.Backward(commandsPath[step+1:]) {
			inner = table("part", owner, map[string]template.Entry{key: inner})
		}
		return inner, true
	}
	return entry
}

// allOutputs is the outputs of a grain, or of each of its instances.
func (g GrainScope) allOutputs(name string) template.Entry {
	if g.Instances != nil {
		return byInstance(name, g.Instances)
	}
	return g.outputs(fmt.Sprintf(" of grain %q", name))
}

// commands has what each command gave. With a matrix, it has only what each printed, by instance.
func (g GrainScope) commands(owner string) template.Entry {
	commands := map[string]template.Entry{}
	partsOf := func(command string) map[string]template.Entry {
		if commands[command].Table == nil {
			commands[command] = table("part", owner, map[string]template.Entry{"outputs": valueTable("output", owner, g.Commands[command])})
		}
		return commands[command].Table.Entries
	}
	for command := range g.Commands {
		partsOf(command)
	}
	for command, printed := range g.Printed {
		partsOf(command)["output"] = valueEntry(printed)
	}
	for key, instance := range g.Instances {
		for command, printed := range instance.Printed {
			parts := partsOf(command)
			if parts["output"].Table == nil {
				parts["output"] = valueTable("instance", owner, nil)
			}
			parts["output"].Table.Entries[key] = valueEntry(printed)
		}
	}
	return table("command with outputs", owner, commands)
}

// scripts has the outputs of each hook, laid out like the grain's own. The parser has checked the hook's name.
func (g GrainScope) scripts(name, owner string) template.Entry {
	of := func(hook string) template.Entry {
		return table("part", owner, map[string]template.Entry{"outputs": g.ofHook(currentHookName(hook)).allOutputs(name)})
	}
	scripts := table("hook with outputs", owner, map[string]template.Entry{})
	for hook := range g.Hooks {
		scripts.Table.Entries[hook] = of(hook)
	}
	scripts.Table.Fallback = func(hook string) (template.Entry, bool) { return of(hook), scriptsSection.find(hook) != nil }
	return scripts
}

// ofHook returns the scope with one hook's outputs in place of the grain's.
func (g GrainScope) ofHook(hook string) GrainScope {
	scope := GrainScope{Outputs: g.Hooks[hook], Instances: maps.Clone(g.Instances)}
	for key, instance := range g.Instances {
		scope.Instances[key] = instance.ofHook(hook)
	}
	return scope
}

func (g GrainScope) outputs(owner string) template.Entry {
	outputs := valueTable("output", owner, g.Outputs)
	outputs.Table.Fallback = func(name string) (template.Entry, bool) {
		return template.Entry{Absent: fmt.Sprintf("the output %q%s reads a grain that was skipped", name, owner)}, slices.Contains(g.Absent, name)
	}
	return outputs
}

// byInstance is a matrix's outputs. An output's name, in place of a key, gives that output of every instance.
func byInstance(name string, instances map[string]GrainScope) template.Entry {
	entries := map[string]template.Entry{}
	for key, instance := range instances {
		if entries[key] = instance.outputs(fmt.Sprintf(" of %s[%s]", name, key)); instance.Instances != nil {
			entries[key] = byInstance(name+"["+key+"]", instance.Instances)
		}
	}
	owner := fmt.Sprintf(" of grain %q", name)
	entry := table("instance or output", owner, entries)
	entry.Table.Fallback = func(output string) (template.Entry, bool) {
		values, lacking := map[string]Value{}, []string{}
		for key, instance := range instances {
			if value, ok := instance.Outputs[output]; ok {
				values[key] = value
			} else {
				lacking = append(lacking, key)
			}
		}
		if len(lacking) > 0 {
			first := slices.Min(lacking)
			return template.Entry{Absent: fmt.Sprintf("%s[%s] has no output %q, which other instances have or skipped too; read those by their keys", name, first, output)},
				len(values) > 0 || slices.Contains(instances[first].Absent, output)
		}
		return valueTable("instance", owner, values), true
	}
	return entry
}

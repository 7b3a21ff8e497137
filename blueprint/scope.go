package blueprint

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/torq-env/torq/blueprint/internal/template"
)

// Scope is what templates can read. Any field may be left zero.
type Scope struct {
	// Inputs are read as .inputs, and come from [Blueprint.ResolveInputs]. For [Grain.RenderPartial], an
	// input that is not known yet has no JSON.
	Inputs map[string]Value
	// Params are the parameters of the space, read as .params.
	Params map[string]Value
	// Grains are those deployed or skipped so far, read as .grains. Nil means before launch.
	Grains map[string]GrainScope
	// Matrix holds the Values of the [Instance] being rendered, read as .matrix.
	Matrix map[string]Value
	// Self holds the grain's own outputs for [RenderProvisioners], read as .self.outputs.
	Self map[string]Value `json:"-"`
	// OnParam, if set, is called with the name of each parameter that a template reads.
	OnParam func(name string) `json:"-"`
	// Memory, if set, keeps random values and the time the same from one rendering to the next.
	Memory Memo `json:"-"`

	// These are read as .envId, .environmentName, and so on.
	EnvID, EnvironmentName, BlueprintName, SpaceName, OwnerEmail, AccountName string
}

// GrainScope is what templates can read of one grain. The zero value is a grain that was skipped,
// whose outputs are an error to read.
type GrainScope struct {
	// Outputs holds all of the module's outputs, whether or not the grain lists them.
	Outputs map[string]Value
	// Absent names a nested blueprint's outputs that read a skipped grain, and so have no value.
	Absent []string
	// Commands holds a shell grain's outputs again, by the command that gave them.
	Commands map[string]map[string]Value
	// Instances is not nil for a grain with a matrix, and holds each deployed instance by its key.
	Instances map[string]GrainScope
	// Active is true for a grain that was deployed. It is read as .grains.NAME.is_active.
	Active bool
}

// table lays the scope out as templates see it, with only the named grains.
func (s Scope) table(grainNames []string) *template.Table {
	grains := &template.Table{Noun: "deployed grain", Entries: map[string]template.Entry{}}
	for _, name := range grainNames {
		if g, ok := s.Grains[name]; ok {
			grains.Entries[name] = g.entry(name)
		}
	}
	params := valueTable("parameter", "", s.Params)
	params.Table.OnRead, params.Table.Advice = s.OnParam, "; `torq param set` adds one"
	root := &template.Table{Noun: "name", Entries: map[string]template.Entry{
		"inputs":          valueTable("input", "", s.Inputs),
		"params":          params,
		"grains":          {Table: grains},
		"envId":           {JSON: template.Quote(s.EnvID)},
		"environmentName": {JSON: template.Quote(s.EnvironmentName)},
		"blueprintName":   {JSON: template.Quote(s.BlueprintName)},
		"spaceName":       {JSON: template.Quote(s.SpaceName)},
		"ownerEmail":      {JSON: template.Quote(s.OwnerEmail)},
		"accountName":     {JSON: template.Quote(s.AccountName)},
	}}
	if s.Memory != nil {
		root.Memo = templateMemo{s.Memory}
	}
	if s.Self != nil {
		root.Entries["self"] = table("part of .self", "", map[string]template.Entry{"outputs": valueTable("output", " of this grain", s.Self)})
	}
	if s.Matrix != nil {
		root.Entries["matrix"] = valueTable("matrix name", "", s.Matrix)
	}
	return root
}

func (s Scope) fullTable() *template.Table { return s.table(slices.Collect(maps.Keys(s.Grains))) }

func (g GrainScope) entry(name string) template.Entry {
	owner := fmt.Sprintf(" of grain %q", name)
	outputs := g.outputs(owner)
	commands := map[string]template.Entry{}
	for command, values := range g.Commands {
		commands[command] = table("part", owner, map[string]template.Entry{"outputs": valueTable("output", owner, values)})
	}
	deploy := table("part", owner, map[string]template.Entry{"commands": table("command with outputs", owner, commands)})
	activities := table("activity", owner, map[string]template.Entry{"deploy": deploy})
	switch {
	case g.Instances != nil:
		outputs = byInstance(name, g.Instances)
	case !g.Active && g.Outputs == nil:
		outputs = template.Entry{Absent: fmt.Sprintf("grain %q was skipped, so it has no outputs; test its is_active first", name)}
		activities = outputs
	}
	entry := table("part", owner, map[string]template.Entry{
		"outputs":   outputs,
		"is_active": {JSON: json.RawMessage(strconv.FormatBool(g.Active))},
	})
	entry.Table.Fallback = func(name string) (template.Entry, bool) { return activities, name == "activities" }
	return entry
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

func table(noun, owner string, entries map[string]template.Entry) template.Entry {
	return template.Entry{Table: &template.Table{Noun: noun, Owner: owner, Entries: entries}}
}

func valueTable(noun, owner string, values map[string]Value) template.Entry {
	entries := make(map[string]template.Entry, len(values))
	for name, value := range values {
		entries[name] = template.Entry{JSON: value.JSON, Sensitive: value.Sensitive, Verbatim: value.Verbatim}
	}
	return table(noun, owner, entries)
}

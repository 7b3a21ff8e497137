package blueprint

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/torq-env/torq/blueprint/internal/template"
)

// table lays the scope out as templates see it, with only the named grains.
func (s Scope) table(grainNames []string) *template.Table {
	grains := &template.Table{Noun: "deployed grain", Entries: map[string]template.Entry{}}
	for _, name := range grainNames {
		g, ok := s.Grains[name]
		if !ok {
			continue
		}
		owner := fmt.Sprintf(" of grain %q", name)
		grains.Entries[name] = template.Entry{Table: &template.Table{Noun: "part", Owner: owner, Entries: map[string]template.Entry{
			"outputs":   valueTable("output", owner, g.Outputs),
			"is_active": {JSON: json.RawMessage(strconv.FormatBool(g.Active))},
		}}}
	}
	return &template.Table{Noun: "name", Entries: map[string]template.Entry{
		"inputs":          valueTable("input", "", s.Inputs),
		"params":          valueTable("parameter", "", s.Params),
		"grains":          {Table: grains},
		"envId":           {JSON: template.Quote(s.EnvID)},
		"environmentName": {JSON: template.Quote(s.EnvironmentName)},
		"blueprintName":   {JSON: template.Quote(s.BlueprintName)},
		"spaceName":       {JSON: template.Quote(s.SpaceName)},
		"ownerEmail":      {JSON: template.Quote(s.OwnerEmail)},
		"accountName":     {JSON: template.Quote(s.AccountName)},
	}}
}

func valueTable(noun, owner string, values map[string]Value) template.Entry {
	entries := make(map[string]template.Entry, len(values))
	for name, value := range values {
		entries[name] = template.Entry{JSON: value.JSON, Sensitive: value.Sensitive}
	}
	return template.Entry{Table: &template.Table{Noun: noun, Owner: owner, Entries: entries}}
}

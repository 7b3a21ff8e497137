package engine

import (
	"encoding/json"
	"maps"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// resolveInputs checks a launch's answers, and fills in the defaults.
func (s spaceContents) resolveInputs(parsed *blueprint.Blueprint, launch Launch) (map[string]grain.Value, error) {
	given := map[string]json.RawMessage{}
	if launch.Agent != "" {
		if _, err := s.fleet.place(store.Placement{Agent: launch.Agent}); err != nil {
			return nil, inField("agent", err)
		}
		for _, input := range parsed.Inputs {
			if input.Type == blueprint.InputAgent {
				given[input.Name], _ = json.Marshal(launch.Agent)
			}
		}
	}
	maps.Copy(given, launch.Inputs)
	parsed, err := s.withChoices(parsed)
	if err != nil {
		return nil, err
	}
	resolved, err := parsed.ResolveInputs(given, blueprint.Choices{Agents: s.fleet.names()})
	if err != nil {
		return nil, inInputs(err)
	}
	inputs := convertValues[grain.Value](resolved)
	return markSecrets(inputs, newMask(sensitiveValues(inputs))), nil
}

// offer is an input as the catalog shows it.
func (s spaceContents) offer(input blueprint.Input) Input {
	if input = s.fleet.withDefault(input); input.Type == blueprint.InputAgent && len(input.AllowedValues) == 0 {
		input.AllowedValues = s.fleet.names()
	}
	// One with nothing to offer is explained at launch.
	input.AllowedValues, _ = s.choices(input)
	offered := Input{input, input.Default == nil}
	if input.Sensitive {
		offered.Default, offered.AllowedValues = nil, nil
	}
	return offered
}

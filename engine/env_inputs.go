package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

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

// withChoices returns a copy of a blueprint whose inputs allow what the space offers for them.
func (s spaceContents) withChoices(parsed *blueprint.Blueprint) (*blueprint.Blueprint, error) {
	narrowed := *parsed
	narrowed.Inputs = slices.Clone(parsed.Inputs)
	var mistakes error
	for i, input := range parsed.Inputs {
		narrowed.Inputs[i] = s.fleet.withDefault(input)
		var err error
		if narrowed.Inputs[i].AllowedValues, err = s.choices(input); err != nil {
			mistakes = errors.Join(mistakes, badField("inputs."+input.Name, "input %q: %v", input.Name, err))
		}
	}
	return &narrowed, mistakes
}

// choices fails where there are none, since an input with no allowed values takes any.
func (s spaceContents) choices(input blueprint.Input) (offered []string, err error) {
	switch input.Type {
	case blueprint.InputCredentials:
		offered, err = s.credentialChoices(input.Providers)
	case blueprint.InputParameter:
		offered, err = s.parameterChoices(input.Parameter)
	default:
		return input.AllowedValues, nil
	}
	if err != nil || len(input.AllowedValues) == 0 {
		return offered, err
	}
	if offered = slices.DeleteFunc(offered, func(choice string) bool { return !slices.Contains(input.AllowedValues, choice) }); len(offered) == 0 {
		return nil, errors.New("this space offers none of its allowed-values")
	}
	return offered, nil
}

func (s spaceContents) credentialChoices(providers []string) ([]string, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.credentials)), func(name string) bool {
		return len(providers) > 0 && !slices.ContainsFunc(providers, func(provider string) bool { return strings.EqualFold(provider, s.credentials[name].Type) })
	})
	switch {
	case len(names) > 0:
		return names, nil
	case len(providers) > 0:
		return nil, fmt.Errorf("this space has no credential of type %s; `torq credential set` adds one", strings.Join(providers, " or "))
	}
	return nil, errors.New("this space has no credentials; `torq credential set` adds one")
}

func (s spaceContents) parameterChoices(name string) (values []string, _ error) {
	parameter, ok := s.params[name]
	if !ok {
		return nil, fmt.Errorf("unknown parameter %q; `torq param set` adds one", name)
	} else if parameter.Sensitive {
		return nil, fmt.Errorf("the parameter %q is sensitive, so its values cannot be offered; read it as .params in a template", name)
	}
	for part := range strings.SplitSeq(parameter.Text(), ",") {
		if part = strings.TrimSpace(part); part != "" {
			values = append(values, part)
		}
	}
	if len(values) == 0 {
		return nil, fmt.Errorf("the parameter %q is empty; set it to values with commas between them", name)
	}
	return values, nil
}

// readAnswers reads the text that is given for a list or an object. An input that holds one now counts as such, whatever its default.
func readAnswers(parsed *blueprint.Blueprint, given map[string]json.RawMessage, present map[string]grain.Value) (map[string]json.RawMessage, error) {
	read := maps.Clone(given)
	var mistakes error
	for _, input := range parsed.Inputs {
		if value, has := present[input.Name]; has && !input.Structured() {
			input.Default = new(blueprint.Value(value))
		}
		if answer, has := given[input.Name]; !has {
			continue
		} else if value, err := input.Read(answer); err != nil {
			mistakes = errors.Join(mistakes, err)
		} else {
			read[input.Name] = value
		}
	}
	return read, inInputs(mistakes)
}

// ReadJSON takes only a list or an object, and blames the input's field for anything else.
func (in Input) ReadJSON(text string) (json.RawMessage, error) {
	value, err := in.Input.ReadJSON(text)
	return value, inInputs(err)
}

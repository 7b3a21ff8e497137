package spaces

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// ResolveInputs checks a launch's answers, and fills in the defaults. An agent, if one is named, answers the inputs of that type.
func (s Contents) ResolveInputs(parsed *blueprint.Blueprint, answers map[string]json.RawMessage, agent string) (map[string]grain.Value, error) {
	given := map[string]json.RawMessage{}
	if agent != "" {
		if _, err := s.Fleet.Place(store.Placement{Agent: agent}); err != nil {
			return nil, fault.InField("agent", err)
		}
		for _, input := range parsed.Inputs {
			if input.Type == blueprint.InputAgent {
				given[input.Name], _ = json.Marshal(agent)
			}
		}
	}
	maps.Copy(given, answers)
	parsed, err := s.WithChoices(parsed)
	if err != nil {
		return nil, err
	}
	resolved, err := parsed.ResolveInputs(given, blueprint.Choices{Agents: s.Fleet.Names()})
	if err != nil {
		return nil, asInputErrors(err)
	}
	inputs := values.Convert[grain.Value](resolved)
	return values.MarkSecrets(inputs, values.NewMask(values.Secrets(inputs))), nil
}

// DescribeInput is an input as the catalog shows it.
func (s Contents) DescribeInput(input blueprint.Input) Input {
	if input = s.Fleet.WithDefault(input); input.Type == blueprint.InputAgent && len(input.AllowedValues) == 0 {
		input.AllowedValues = s.Fleet.Names()
	}
	// One with nothing to offer is explained at launch.
	input.AllowedValues, _ = s.choices(input)
	offered := Input{input, input.Default == nil}
	if input.Sensitive {
		offered.Default, offered.AllowedValues = nil, nil
	}
	return offered
}

// WithChoices returns a copy of a blueprint whose inputs allow what the space offers for them.
func (s Contents) WithChoices(parsed *blueprint.Blueprint) (*blueprint.Blueprint, error) {
	narrowed := *parsed
	narrowed.Inputs = slices.Clone(parsed.Inputs)
	var mistakes error
	for i, input := range parsed.Inputs {
		narrowed.Inputs[i] = s.Fleet.WithDefault(input)
		var err error
		if narrowed.Inputs[i].AllowedValues, err = s.choices(input); err != nil {
			mistakes = errors.Join(mistakes, fault.Field("inputs."+input.Name, "input %q: %v", input.Name, err))
		}
	}
	return &narrowed, mistakes
}

// choices fails where there are none, since an input with no allowed values takes any.
func (s Contents) choices(input blueprint.Input) (offered []string, err error) {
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

func (s Contents) credentialChoices(providers []string) ([]string, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Credentials)), func(name string) bool {
		return len(providers) > 0 && !slices.ContainsFunc(providers, func(provider string) bool { return strings.EqualFold(provider, s.Credentials[name].Type) })
	})
	switch {
	case len(names) > 0:
		return names, nil
	case len(providers) > 0:
		return nil, fmt.Errorf("this space has no credential of type %s; `torq credential set` adds one", strings.Join(providers, " or "))
	}
	return nil, errors.New("this space has no credentials; `torq credential set` adds one")
}

func (s Contents) parameterChoices(name string) (values []string, _ error) {
	parameter, ok := s.Params[name]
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

// ParseInputs reads the text that is given for a list or an object. An input that holds one now counts as such, whatever its default.
func ParseInputs(parsed *blueprint.Blueprint, given map[string]json.RawMessage, present map[string]grain.Value) (map[string]json.RawMessage, error) {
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
	return read, asInputErrors(mistakes)
}

// ReadJSON takes only a list or an object, and blames the input's field for anything else.
func (in Input) ReadJSON(text string) (json.RawMessage, error) {
	value, err := in.Input.ReadJSON(text)
	return value, asInputErrors(err)
}

// asInputErrors makes each of the errors that ResolveInputs joined a mistake in its input's field.
func asInputErrors(err error) error {
	var mistakes []error
	for _, mistake := range fault.Flatten(err) {
		field := "inputs"
		if input := (*blueprint.InputError)(nil); errors.As(mistake, &input) {
			field += "." + input.Name
		}
		mistakes = append(mistakes, fault.InField(field, mistake))
	}
	return errors.Join(mistakes...)
}

// Input is a value that is asked for at launch.
type Input struct {
	blueprint.Input
	Required bool
}

// ChangeInputs keeps the answers that were given, and the agents that were chosen. Any other input follows its default.
func (s Contents) ChangeInputs(parsed *blueprint.Blueprint, old store.Revision, next *store.Revision, changes map[string]json.RawMessage) (err error) {
	if changes, err = ParseInputs(parsed, changes, old.Inputs); err != nil {
		return err
	}
	given := map[string]json.RawMessage{}
	for _, input := range parsed.Inputs {
		if KeepsValue(old, input) {
			given[input.Name] = old.Inputs[input.Name].JSON
		}
	}
	maps.Copy(given, changes)
	if next.Inputs, err = s.ResolveInputs(parsed, given, next.Agent); err != nil {
		return err
	}
	// An edit of the blueprint does not bring to light what was given as a secret.
	next.Inputs, next.Given = values.MarkSecrets(next.Inputs, values.NewMask(values.Secrets(old.Inputs))), GivenNames(given)
	return nil
}

func KeepsValue(old store.Revision, input blueprint.Input) bool {
	_, had := old.Inputs[input.Name]
	return had && (slices.Contains(old.Given, input.Name) || input.Type == blueprint.InputAgent)
}

func GivenNames(inputs map[string]json.RawMessage) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(inputs)), func(name string) bool { return string(inputs[name]) == "null" })
}

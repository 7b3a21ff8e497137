package envcmd

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"charm.land/huh/v2"
	"github.com/spf13/pflag"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/bpcmd"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

type inputFlags struct {
	pairs []string
	file  string
}

func (f *inputFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.pairs, "input", "i", nil, "an input, as `NAME=VALUE`; beats the inputs file")
	flags.StringVar(&f.file, "inputs-file", "", "a YAML, JSON or .env `FILE` of inputs")
}

func (f *inputFlags) read() (wire.Values, error) {
	inputs := wire.Values{}
	if f.file != "" {
		text, err := cli.ReadFile(f.file, cli.MaxRequest)
		if err != nil {
			return nil, cli.Usagef("--inputs-file %s: %w", f.file, err)
		}
		fromFile, err := blueprint.ParseInputs(f.file, text)
		if err != nil {
			return nil, cli.Usage(err)
		}
		maps.Copy(inputs, fromFile)
	}
	for i, pair := range f.pairs {
		name, value, ok := strings.Cut(pair, "=")
		// The text is not echoed, since it may be a secret that lost its name.
		if !ok || name == "" {
			return nil, cli.Usagef("--input number %d is not NAME=VALUE", i+1)
		} else if !utf8.ValidString(value) {
			return nil, cli.Usagef("the input %q is not UTF-8 text; encode it, for instance in base64", name)
		}
		inputs[name] = textValue(value)
	}
	return inputs, nil
}

func textValue(text string) json.RawMessage {
	value, _ := json.Marshal(text)
	return value
}

// missingInputs leaves out agents: the server knows those, and picks the only one. It also leaves
// out credentials and parameters whose choices the server has not given.
func missingInputs(declared []blueprint.Input, given wire.Values) []blueprint.Input {
	return slices.DeleteFunc(slices.Clone(declared), func(input blueprint.Input) bool {
		if len(input.AllowedValues) == 0 && (input.Type == blueprint.InputCredentials || input.Type == blueprint.InputParameter) {
			return true
		}
		answer := given[input.Name]
		return answer != nil && string(answer) != "null" || hasUsableDefault(input) || input.Type == blueprint.InputAgent
	})
}

// hasUsableDefault is false for a default that fails the input's checks, which is how a blueprint forces an answer.
func hasUsableDefault(input blueprint.Input) bool {
	if input.Default == nil {
		return false
	}
	_, err := input.Check(input.Default.JSON)
	return err == nil
}

// askMissing adds the missing inputs, if there is a terminal to ask on.
func askMissing(ctx context.Context, declared []blueprint.Input, inputs wire.Values) error {
	var fields []huh.Field
	missing := missingInputs(declared, inputs)
	for _, input := range missing {
		fields = append(fields, question(input))
	}
	if len(fields) == 0 || !cli.CanAsk() {
		return nil
	}
	err := cli.NewForm(fields...).RunWithContext(ctx)
	if errors.Is(err, huh.ErrUserAborted) {
		return cli.Exit(cli.ExitInterrupted, errors.New("interrupted; nothing was created"))
	}
	for i, input := range missing {
		switch answer := fields[i].GetValue().(type) {
		case string:
			inputs[input.Name] = textValue(cli.RestoreNewlines(answer))
		case []string:
			inputs[input.Name], _ = json.Marshal(append([]string{}, answer...)) // none chosen is [], not null
		}
	}
	return err
}

var placeholders = map[blueprint.InputStyle]string{
	blueprint.StyleDuration:    "a duration, such as 2h or 1d12h",
	blueprint.StyleMultiSelect: "values with commas between them",
}

func question(input blueprint.Input) huh.Field {
	title, description := view.Plain(input.Name), view.Plain(input.Description)
	choices := input.AllowedValues
	if len(choices) == 0 && input.Type == blueprint.InputBool {
		choices = []string{"false", "true"}
	}
	if len(choices) > 0 && !input.Sensitive {
		var options []huh.Option[string]
		for _, choice := range choices {
			options = append(options, huh.NewOption(view.Plain(choice), choice))
		}
		if input.Style == blueprint.StyleMultiSelect {
			// With its default height, the field's heading would hide some of the options.
			heading := 1 + (len(description)+59)/60 // a description wraps
			return huh.NewMultiSelect[string]().Title(title).Description(description).Options(options...).Height(heading + len(options))
		}
		return huh.NewSelect[string]().Title(title).Description(description).Options(options...)
	}
	field := huh.NewInput().Title(title).Description(description).Placeholder(placeholders[input.Style]).Validate(func(text string) error {
		if _, err := input.Check(textValue(cli.RestoreNewlines(text))); err != nil {
			return errors.New(view.Plain(err.Error())) // it may quote the blueprint
		}
		return nil
	})
	if input.Sensitive {
		field.EchoMode(huh.EchoModePassword)
	}
	return field
}

// requiredInputs connects, and looks a blueprint up in the catalog.
func requiredInputs(ctx context.Context, a *cli.App, name string, origin wire.GetBlueprintParams) ([]blueprint.Input, error) {
	if err := a.Connect(ctx); err != nil {
		return nil, err
	}
	found, err := bpcmd.Find(ctx, a.API, name, origin)
	var required []blueprint.Input
	for _, in := range found.Inputs {
		if in.Type == string(blueprint.InputAgent) {
			in.Type = string(blueprint.InputString) // its allowed values are the space's agents
		}
		if in.Required && found.Valid {
			required = append(required, blueprint.Input{
				Name: in.Name, Description: in.Description, Type: blueprint.InputType(in.Type),
				Style: blueprint.InputStyle(in.Style), AllowedValues: in.AllowedValues, Pattern: in.Pattern,
				Sensitive: in.Sensitive,
			})
		}
	}
	return required, err
}

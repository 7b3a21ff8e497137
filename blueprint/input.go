package blueprint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/torq-env/torq/blueprint/internal/suggest"
	"github.com/torq-env/torq/blueprint/internal/template"
)

const maxInput = 4 << 20

// InputType says what an input holds.
type InputType string

// The types of input.
const (
	InputString InputType = "string" // text, or a list or object if one is given
	InputAgent  InputType = "agent"  // the name of an agent
	InputNumber InputType = "number"
	InputBool   InputType = "bool"
	// What these two allow is the caller's to know, who sets AllowedValues before resolving them.
	InputCredentials InputType = "credentials" // the name of a credential
	InputParameter   InputType = "parameter"   // one of a parameter's comma-separated values
)

// Input is a value that is asked for at launch.
type Input struct {
	Name, Description string
	Type              InputType
	Style             InputStyle
	Default           *Value // nil when there is none
	AllowedValues     []string
	// Pattern is a regular expression, with look-ahead, that must match somewhere in the value.
	Pattern   string
	Sensitive bool
	// Parameter names the parameter whose values an InputParameter offers.
	Parameter string
	// Providers are the types of credential that an InputCredentials offers; any, if it is empty.
	Providers []string

	patternHelp string
}

// Check takes one answer, as JSON, and returns it as the input's type. Text may stand for a number
// or a bool, and the other way round. The error names the input, and never holds a sensitive value.
func (in Input) Check(given json.RawMessage) (Value, error) {
	return in.checkTimed(given, &patternClock{})
}

func (in Input) checkTimed(given json.RawMessage, clock *patternClock) (Value, error) {
	value, err := in.check(given, clock)
	if err != nil {
		return Value{}, fmt.Errorf("input %q: %w", in.Name, err)
	}
	return Value{JSON: value, Sensitive: in.Sensitive}, nil
}

func (in Input) check(given json.RawMessage, clock *patternClock) (json.RawMessage, error) {
	var compact bytes.Buffer
	if json.Compact(&compact, given) != nil || !utf8.Valid(given) {
		return nil, errors.New("the value is not valid JSON")
	}
	value := json.RawMessage(compact.Bytes())
	text := textOf(value)
	switch {
	case isNull(value):
		return nil, errors.New("a value is required, and null is not one")
	case len(text) > maxInput:
		return nil, errors.New("the value is larger than the limit of 4 MiB")
	case in.Style == StyleMultiSelect:
		return in.checkChoices(text, clock)
	case in.Style == StyleDuration:
		iso, ok := inISO(text)
		if !ok {
			return nil, fmt.Errorf("%s is not a duration; write one like 90m, 2h, 1d12h or PT2H", in.show(text))
		}
		text, value = iso, template.Quote(iso)
	}

	structured := value[0] == '[' || value[0] == '{'
	switch in.Type {
	case InputNumber:
		if text = strings.TrimSpace(text); !template.IsNumber(text) {
			return nil, fmt.Errorf("%s is not a number", in.show(text))
		}
		value = json.RawMessage(text)
	case InputBool:
		b, err := parseBool(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%s is not true or false", in.show(text))
		}
		text = strconv.FormatBool(b)
		value = json.RawMessage(text)
	default:
		if in.Type == InputAgent && structured {
			return nil, errors.New("the value must be the name of an agent")
		}
		if !structured {
			value = template.Quote(text)
		}
	}
	if err := in.checkAllowed(text); err != nil {
		return nil, err
	}
	return value, in.checkPattern(text, clock)
}

// show quotes a value for a message, if it may be shown.
func (in Input) show(text string) string {
	const longest = 80
	switch {
	case in.Sensitive:
		return "the value"
	case len(text) > longest:
		return strconv.Quote(strings.ToValidUTF8(text[:longest], "") + "...")
	}
	return strconv.Quote(text)
}

func (in Input) checkAllowed(text string) error {
	matches := func(allowed string) bool {
		if in.Style == StyleDuration {
			return sameDuration(allowed, text)
		}
		return allowed == text || in.Type == InputBool && strings.EqualFold(allowed, text)
	}
	switch {
	case len(in.AllowedValues) == 0 || slices.ContainsFunc(in.AllowedValues, matches):
		return nil
	case in.Sensitive:
		return errors.New("the value is not one of those allowed")
	}
	return fmt.Errorf("%s is not allowed (allowed values: %s)%s",
		in.show(text), suggest.List(in.AllowedValues), suggest.Hint(text, in.AllowedValues))
}

// Choices is what inputs may name where a blueprint is launched.
type Choices struct {
	// Agents are the names that an [InputAgent] accepts. If there is only one, it is also the default.
	Agents []string
}

// InputError is a mistake in the answer to one input.
type InputError struct {
	Name string
	err  error
}

func (e *InputError) Error() string { return e.err.Error() }

// ResolveInputs checks the given answers and fills in defaults, giving a value for every input.
// False, 0 and "" are answers; null is the same as none. An input of type agent must name one of
// agents, and with no answer and no default it takes the only one.
//
// The error joins an [InputError] for each mistake, with [errors.Join], and never holds a sensitive value.
func (b *Blueprint) ResolveInputs(given map[string]json.RawMessage, choices Choices) (map[string]Value, error) {
	var mistakes []error
	names := make([]string, len(b.Inputs))
	for i, in := range b.Inputs {
		names[i] = in.Name
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(names, name) {
			continue
		}
		if len(mistakes) == maxDiagnostics {
			break
		}
		mistakes = append(mistakes, &InputError{name, errors.New(clip(fmt.Sprintf("unknown input %q%s", name, suggest.HintOrList(name, names))))})
	}
	values := make(map[string]Value, len(b.Inputs))
	var clock patternClock
	for _, in := range b.Inputs {
		value, err := in.resolve(given[in.Name], choices.Agents, &clock)
		if values[in.Name] = value; err != nil {
			mistakes = append(mistakes, &InputError{in.Name, err})
		}
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	return values, nil
}

func (in Input) resolve(given json.RawMessage, agents []string, clock *patternClock) (Value, error) {
	switch {
	case len(given) > 0 && !isNull(given):
	case in.Default != nil:
		given = in.Default.JSON
	case in.Type == InputAgent && len(agents) == 1:
		given = template.Quote(agents[0])
	case in.Type == InputAgent:
		return Value{}, fmt.Errorf("input %q is required: name an agent (%s)", in.Name, suggest.Existing(agents))
	case len(in.AllowedValues) > 0 && !in.Sensitive:
		return Value{}, fmt.Errorf("input %q is required (allowed values: %s)", in.Name, suggest.List(in.AllowedValues))
	default:
		return Value{}, fmt.Errorf("input %q is required", in.Name)
	}
	value, err := in.checkTimed(given, clock)
	if err != nil || in.Type != InputAgent {
		return value, err
	}
	switch name := textOf(value.JSON); {
	case slices.Contains(agents, name):
		return value, nil
	case in.Sensitive:
		return Value{}, fmt.Errorf("input %q: unknown agent (%s)", in.Name, suggest.Existing(agents))
	default:
		return Value{}, fmt.Errorf("input %q: unknown agent %s%s", in.Name, in.show(name), suggest.HintOrList(name, agents))
	}
}

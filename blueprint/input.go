package blueprint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/torq-env/torq/blueprint/internal/template"
	"github.com/torq-env/torq/blueprint/suggest"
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
	// The next two accept any text, unless the caller sets AllowedValues to what its server offers.
	InputCredentials InputType = "credentials" // the name of a credential
	InputParameter   InputType = "parameter"   // one of a parameter's comma-separated values
)

// Input is a value that is asked for at launch.
type Input struct {
	Name, Description string
	Type              InputType
	Style             InputStyle
	Default           *Value   // nil for an input that is required
	AllowedValues     []string // any value is allowed if it is empty
	// Pattern is a regular expression, with look-ahead, that must match somewhere in the value.
	Pattern   string
	Sensitive bool
	// Parameter names the parameter whose values an InputParameter offers.
	Parameter string
	// Providers are the types of credential that an InputCredentials offers; any, if it is empty.
	Providers []string

	patternHelp string
	// writtenDuration is the default before it became ISO 8601.
	writtenDuration string
}

// Check takes one answer, as JSON, and returns it as the input's type. Text may stand for a number
// or a bool, and the other way round. The error names the input, and never holds a sensitive value.
func (in Input) Check(given json.RawMessage) (Value, error) {
	return in.checkTimed(given, &patternBudget{})
}

func (in Input) checkTimed(given json.RawMessage, patterns *patternBudget) (Value, error) {
	value, err := in.check(given, patterns)
	if err != nil {
		return Value{}, fmt.Errorf("input %q: %w", in.Name, err)
	}
	return Value{JSON: value, Sensitive: in.Sensitive}, nil
}

func (in Input) check(given json.RawMessage, patterns *patternBudget) (json.RawMessage, error) {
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
		return in.checkChoices(text, patterns)
	case in.Style == StyleDuration:
		iso, ok := toISO(text)
		if !ok {
			return nil, fmt.Errorf("%s is not a duration; write one like 90m, 2h, 1d12h or PT2H", in.show(text))
		}
		text, value = iso, template.Quote(iso)
	}

	switch {
	case in.Type == InputNumber:
		if text = strings.TrimSpace(text); !template.IsNumber(text) {
			return nil, fmt.Errorf("%s is not a number", in.show(text))
		}
		value = json.RawMessage(text)
	case in.Type == InputBool:
		b, err := parseBool(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%s is not true or false", in.show(text))
		}
		text = strconv.FormatBool(b)
		value = json.RawMessage(text)
	case !isListOrObject(value):
		value = template.Quote(text)
	case in.Type == InputAgent:
		return nil, errors.New("the value must be the name of an agent")
	}
	if err := in.checkAllowed(text); err != nil {
		return nil, err
	}
	return value, in.checkPattern(text, patterns)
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
	matches := func(allowed string) bool { return in.means(allowed, text) }
	switch {
	case len(in.AllowedValues) == 0 || slices.ContainsFunc(in.AllowedValues, matches):
		return nil
	case in.Sensitive:
		return errors.New("the value is not one of those allowed")
	}
	return fmt.Errorf("%s is not allowed (allowed values: %s)%s",
		in.show(text), suggest.List(in.AllowedValues), suggest.Hint(text, in.AllowedValues))
}

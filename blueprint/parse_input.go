package blueprint

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/suggest"
	"github.com/torq-env/torq/blueprint/internal/template"
)

var unsupportedInputTypes = []string{"execution-host", "parameter", "credentials", "input-source", "file", "dictionary", "resource", "target"}

func (p *parser) input(pair document.Pair) Input {
	p.noteSecretLines(pair)
	f := p.fields(pair.Value, inputSection)
	in := Input{
		Name:        pair.Key.Text,
		Description: p.prose(f["description"], "description"),
		Type:        p.inputType(f["type"]),
		Pattern:     p.prose(f["pattern"], "pattern"),
		Sensitive:   literal(p, f["sensitive"], "sensitive", parseBool),
		patternHelp: p.prose(f["validation-description"], "validation-description"),
	}
	// Messages must keep the secret even when "sensitive" is what was mistyped.
	probe := Input{Name: in.Name, Type: in.Type, Sensitive: in.Sensitive || looksSensitive(pair.Value)}
	for _, item := range p.scalars(f["allowed-values"], "allowed-values") {
		if _, err := probe.Check(template.Quote(item.Text)); err != nil {
			p.errorf(item.Place, "an allowed value of %v", err)
		}
		in.AllowedValues = append(in.AllowedValues, item.Text)
	}
	probe.AllowedValues = in.AllowedValues
	if in.Pattern != "" {
		if _, err := compilePattern(in.Pattern); err != nil {
			p.errorf(f["pattern"].Place, "bad pattern: %v", err)
		} else if !p.slowPattern {
			probe.Pattern, probe.patternHelp = in.Pattern, in.patternHelp
		}
	}
	if n := f["default"]; n != nil {
		in.Default = &Value{JSON: p.defaultValue(probe, n), Sensitive: in.Sensitive}
	}
	return in
}

func (p *parser) inputType(n *document.Node) InputType {
	if n != nil && slices.Contains(unsupportedInputTypes, n.Text) {
		p.errorf(n.Place, "%s inputs of type %q", notSupported, n.Text)
		return InputString
	}
	switch name := literal(p, n, "type", oneOf("string", "agent", "number", "bool", "boolean")); name {
	case "":
		return InputString
	case "boolean":
		return InputBool
	default:
		return InputType(name)
	}
}

func (p *parser) defaultValue(in Input, n *document.Node) json.RawMessage {
	given := template.Quote(n.Text)
	switch {
	case n.Kind != document.Scalar:
		given = nestedJSON(n)
	case n.IsNull() && n.Text != "" && !in.Sensitive:
		p.warnf(n.Place, "this default is the text %q, not null; put it in quotes, or remove it to make the input required", n.Text)
	}
	if template.HasAction(n.Text) || n.Kind != document.Scalar && template.HasAction(string(given)) {
		p.warnf(n.Place, "a default is not rendered, so this template stays text")
	}

	pattern := in.Pattern
	in.Pattern = ""
	value, err := in.Check(given)
	if err != nil {
		p.errorf(n.Place, "the default of %v", err)
		return given
	}
	// Authors pair an empty default with a pattern to make people answer.
	in.Pattern = pattern
	if _, err := in.Check(given); err != nil {
		p.slowPattern = errors.Is(err, errSlowPattern)
		if n.Kind == document.Scalar && n.Text == "" {
			p.warnf(n.Place, "the default of %v", err)
		} else {
			p.errorf(n.Place, "the default of %v", err)
		}
	}
	return value.JSON
}

func looksSensitive(input *document.Node) bool {
	return slices.ContainsFunc(input.Pairs, func(pair document.Pair) bool {
		_, near := suggest.Nearest(pair.Key.Text, []string{"sensitive"})
		return (near || pair.Key.Text == "sensitive") && pair.Value.Text != "false" || pair.Value.Text == "masked"
	})
}

// noteSecretLines marks the lines of a sensitive input, and of any anchors that it draws on.
func (p *parser) noteSecretLines(input document.Pair) {
	if !looksSensitive(input.Value) {
		return
	}
	var mark func(n *document.Node)
	mark = func(n *document.Node) {
		if !p.secretLines[n.Line] {
			for line := p.BlockEnd(n.Line); line >= n.Line; line-- {
				p.secretLines[line] = true
			}
		}
		for _, item := range n.Items {
			mark(item)
		}
		for _, pair := range n.Pairs {
			mark(pair.Value)
		}
	}
	mark(input.Key)
	mark(input.Value)
}

var publicInputLine = regexp.MustCompile(`^\s*(type|pattern|sensitive|description|validation-description):`)

// maybeSecret reports whether a line may hold the default of a sensitive input.
func (p *parser) maybeSecret(line int) bool {
	text := p.Line(line)
	if publicInputLine.MatchString(text) && !strings.Contains(text, "default") {
		return false
	}
	if p.secretLines[line] || strings.Contains(text, "default") && strings.Contains(text, "sensitive") {
		return true
	}
	if p.Root != nil || !p.Contains("sensitive") {
		return false
	}
	// The YAML could not be read, so only a line that is plainly under grains or outputs is safe.
	for ; line > 0; line-- {
		if above := p.Line(line); strings.HasPrefix(above, "grains:") || strings.HasPrefix(above, "outputs:") {
			return false
		} else if strings.HasPrefix(above, "inputs:") {
			break
		}
	}
	return true
}

package blueprint

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

func (p *parser) input(pair document.Pair) Input {
	p.noteSecretLines(pair)
	defer p.enter("inputs of type", inputTypeName(pair.Value))()
	f := p.fields(pair.Value, inputSection)
	in := Input{
		Name:        pair.Key.Text,
		Description: p.prose(f["description"], "description"),
		Type:        p.inputType(given(f["type"])),
		Pattern:     p.prose(f["pattern"], "pattern"),
		Sensitive:   literal(p, f["sensitive"], "sensitive", parseBool),
		patternHelp: p.prose(f["validation-description"], "validation-description"),
	}
	in.Style = p.inputStyle(given(f["style"]), in.Type)
	for _, item := range p.scalars(f["allowed-credential-providers"], "allowed-credential-providers") {
		in.Providers = append(in.Providers, item.Text)
	}
	if in.Type == InputParameter {
		in.Parameter = p.parameterName(pair.Key, given(f["parameter-name"]))
	}
	if literal(p, given(f["display-style"]), "display-style", oneOf("normal", "masked")) == "masked" {
		in.Sensitive = true
	}
	// Messages must keep the secret even when "sensitive" is what was mistyped.
	probe := Input{Name: in.Name, Type: in.Type, Sensitive: in.Sensitive || looksSensitive(pair.Value)}
	if in.Style == StyleDuration {
		probe.Style = in.Style
	}
	for _, item := range p.scalars(f["allowed-values"], "allowed-values") {
		if _, err := probe.Check(template.Quote(item.Text)); err != nil {
			p.errorf(item.Place, "an allowed value of %v", err)
		}
		in.AllowedValues = append(in.AllowedValues, item.Text)
	}
	probe.AllowedValues, probe.Style = in.AllowedValues, in.Style
	if in.Pattern != "" {
		if _, err := p.patterns.compile(in.Pattern); err != nil {
			p.errorf(f["pattern"].Place, "bad pattern: %v", err)
		} else {
			probe.Pattern, probe.patternHelp = in.Pattern, in.patternHelp
		}
	}
	if n := f["default"]; n != nil {
		in.Default = &Value{JSON: p.defaultValue(probe, n), Sensitive: in.Sensitive}
	}
	return in
}

func (p *parser) parameterName(input, n *document.Node) string {
	switch {
	case n == nil:
		p.refuse(input.Place, "an input of type parameter with no parameter-name")
	case template.HasAction(n.Text) || strings.Contains(n.Text, "{{"):
		p.refuse(n.Place, "a template in parameter-name")
	}
	return strings.TrimSpace(p.prose(n, "parameter-name"))
}

// inputTypeName is empty for a type that is not known.
func inputTypeName(input *document.Node) string {
	switch n := given(input.Get("type")); {
	case n == nil:
		return string(InputString)
	case slices.Contains(inputTypes, n.Text), slices.Contains(unsupportedInputTypes, n.Text):
		return n.Text
	}
	return ""
}

func (p *parser) inputType(n *document.Node) InputType {
	if n != nil && slices.Contains(unsupportedInputTypes, n.Text) {
		p.refuse(n.Place, fmt.Sprintf("inputs of type %q", n.Text))
		return InputString
	}
	switch name := literal(p, n, "type", oneOf(inputTypes...)); name {
	case "":
		return InputString
	case "boolean":
		return InputBool
	case "execution-host":
		return InputAgent
	default:
		return InputType(name)
	}
}

func (p *parser) inputStyle(n *document.Node, of InputType) InputStyle {
	style := InputStyle(literal(p, n, "style", oneOf(inputStyles...)))
	switch {
	case style == "text":
		return ""
	case style == StyleMultiSelect && of == InputParameter:
	case (style == StyleDuration || style == StyleMultiSelect) && of != InputString:
		p.errorf(n.Place, "the style %s is only for inputs of type string", style)
		return ""
	}
	return style
}

func (p *parser) defaultValue(in Input, n *document.Node) json.RawMessage {
	written := template.Quote(n.Text)
	switch {
	case n.Kind != document.Scalar:
		written = nestedJSON(n)
	case n.IsNull() && n.Text != "" && !in.Sensitive:
		p.warnf(n.Place, "this default is the text %q, not null; put it in quotes, or remove it to make the input required", n.Text)
	}
	if template.HasAction(n.Text) || n.Kind != document.Scalar && template.HasAction(string(written)) {
		p.warnf(n.Place, "a default is not rendered, so this template stays text")
	}
	value, err := in.checkTimed(written, &p.patterns)
	switch {
	case err == nil:
		return value.JSON
	case n.Kind == document.Scalar && n.Text == "" && !errors.Is(err, errSlowPattern):
		// Authors pair an empty default with a check to make people answer.
		p.warnf(n.Place, "the default of %v", err)
	default:
		p.errorf(n.Place, "the default of %v", err)
	}
	return written
}

var secrecy = inputSection.with("sensitive", "display-style")

// looksSensitive holds also where the key that says so has a slip in it.
func looksSensitive(input *document.Node) bool {
	return slices.ContainsFunc(input.Pairs, func(pair document.Pair) bool {
		switch secrecy.nearest(pair.Key.Text) {
		case &secrecy.keys[0]:
			return pair.Value.Text != "false"
		case &secrecy.keys[1]:
			return pair.Value.Text != "normal"
		}
		return pair.Value.Text == "masked"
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
	if p.secretLines[line] || strings.Contains(text, "default") && (strings.Contains(text, "sensitive") || strings.Contains(text, "masked")) {
		return true
	}
	if p.Root != nil || !p.Contains("sensitive") && !p.Contains("masked") {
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

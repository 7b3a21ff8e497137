package blueprint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
)

var valueKeys = inputSection.with("default", "allowed-values")

// RedactSensitive returns a blueprint's text with *** for the default and the allowed values of each sensitive input,
// however they are written. mask hides the same values where the text repeats them. Lines keep their numbers.
// If the text is not YAML, its sensitive inputs cannot be found, and only mask applies.
func RedactSensitive(text string, mask func(string) string) string {
	doc, _ := document.Read([]byte(text))
	if doc.Root == nil {
		return mask(text)
	}
	secret := map[document.Place]bool{}
	var walk func(n *document.Node, inSecret bool)
	walk = func(n *document.Node, inSecret bool) {
		if inSecret && n.Text != "" {
			secret[n.Place] = true
		}
		for _, item := range n.Items {
			walk(item, inSecret)
		}
		// Any map may be an input, through an alias or a merge key.
		sensitive := looksSensitive(n)
		for _, pair := range n.Pairs {
			walk(pair.Key, inSecret)
			walk(pair.Value, inSecret || sensitive && valueKeys.nearest(pair.Key.Text) != nil)
		}
	}
	walk(doc.Root, false)
	return mask(doc.Redact(func(at document.Place, scalar string, verbatim bool) bool {
		return secret[at] || !verbatim && mask(scalar) != scalar
	}))
}

// publicLine is empty for a line that may hold a secret.
func (p *parser) publicLine(number int) string {
	line := p.Line(number)
	if p.maybeSecret(number) || withoutCredentials(line) != line {
		return ""
	}
	return line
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

// markSecretLines marks the lines of a sensitive input, and of any anchors that it draws on.
func (p *parser) markSecretLines(input document.Pair) {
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

var sensitivityKeys = inputSection.with("sensitive", "display-style")

// looksSensitive is true even if the key that makes the input sensitive has a typo.
func looksSensitive(input *document.Node) bool {
	return slices.ContainsFunc(input.Pairs, func(pair document.Pair) bool {
		switch sensitivityKeys.nearest(pair.Key.Text) {
		case &sensitivityKeys.keys[0]:
			return pair.Value.Text != "false"
		case &sensitivityKeys.keys[1]:
			return pair.Value.Text != "normal"
		}
		return pair.Value.Text == "masked"
	})
}

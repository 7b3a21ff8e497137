package kind

import (
	"encoding/json"
	"regexp"

	"github.com/torq-env/torq/grain"
)

var (
	// Longer numbers stay text, since tools that read them as floats would print 1e+06.
	plainScalar     = regexp.MustCompile(`^(?:true|false|0|-?[1-9]\d{0,5})$`)
	opensCollection = regexp.MustCompile(`^\s*[\[{]`)
)

// Typed returns an input's value for a tool that declares no types. A blueprint gives each scalar as text. Text that
// spells a boolean, a small integer, or a list or object in JSON becomes that. Any other stays text, such as 1.10 and
// 007, and so do a secret's digits and another grain's string.
func Typed(input grain.Value) json.RawMessage {
	text := []byte(input.Text())
	if spells := plainScalar.Match(text) && !input.Sensitive || opensCollection.Match(text) && json.Valid(text); spells && !input.Verbatim {
		return text
	}
	return input.JSON
}

// Outputs turns texts into a grain's outputs.
func Outputs(texts map[string]string) map[string]grain.Output {
	outputs := map[string]grain.Output{}
	for name, text := range texts {
		outputs[name] = grain.TextOutput(text)
	}
	return outputs
}

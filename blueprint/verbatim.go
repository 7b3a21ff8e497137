package blueprint

import (
	"regexp"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/template"
)

// A string that holds a JSON list or object reaches an untyped Terraform variable as that list or object, since
// command-line flags and Liquid can only give strings. A grain's output already has a type, so its strings must stay
// strings. Value.Verbatim marks them.

// opensCollection finds, in JSON, a string that begins as a list or an object does.
var opensCollection = regexp.MustCompile(`"(?: |\\[nrt])*[\[{]`)

// verbatimIf marks only an output that could be mistaken for JSON, so that other stored specs stay as they were.
func (v Value) verbatimIf(isOutput bool) Value {
	v.Verbatim = isOutput && opensCollection.Match(v.JSON)
	return v
}

// passesOutput reports whether a value, or an item of it, is a << >> template that hands on an output as it is.
func (r *rendering) passesOutput(v *value) bool {
	if t := v.text; t != nil {
		// A text with a stored result has no compiled template.
		return t.result == nil && t.dialect != template.Liquid && t.IsReference && slices.ContainsFunc(t.References, r.isOutput)
	}
	return slices.ContainsFunc(v.items, r.passesOutput)
}

// isOutput is also true of a nested blueprint's input, or a matrix's value, that was given an output.
func (r *rendering) isOutput(ref template.Reference) bool {
	if ref.Under("grains") {
		return true
	}
	for _, root := range []string{"inputs", "matrix"} {
		table := r.scope.Entries[root].Table
		if table == nil || !ref.Under(root) {
			continue
		}
		for name, entry := range table.Entries {
			if entry.Verbatim && (len(ref.Path) == 1 && ref.Whole || len(ref.Path) > 1 && ref.Path[1] == name) {
				return true
			}
		}
	}
	return false
}

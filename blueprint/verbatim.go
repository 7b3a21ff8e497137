package blueprint

import (
	"regexp"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/template"
)

// Text that spells a JSON list or object reaches an untyped variable as that list or object, since a
// launcher, and Liquid, have no other way to give one. A grain's output has a type already.

// opensCollection finds, in JSON, a string that begins as a list or an object does.
var opensCollection = regexp.MustCompile(`"(?: |\\[nrt])*[\[{]`)

// verbatimIf leaves unmarked what could not be taken for JSON, so that the mark changes few specs.
func (v Value) verbatimIf(isOutput bool) Value {
	v.Verbatim = isOutput && opensCollection.Match(v.JSON)
	return v
}

// passesOutput reports whether a value, or an item of it, is a << >> template that hands on an output as it is.
func (r *rendering) passesOutput(v *value) bool {
	if t := v.text; t != nil {
		// A text from a recipe has no template, and gives no input.
		return t.settled == nil && t.dialect != template.Liquid && t.Lone() && slices.ContainsFunc(t.References, r.isOutput)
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

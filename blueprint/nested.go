package blueprint

import (
	"encoding/json"
	"maps"
	"slices"
)

// ResolveNestedInputs is [Blueprint.ResolveInputs] for a blueprint that is another's grain, given that
// grain's inputs. A sensitive value stays so. One with no JSON is not known yet, and passes unchecked.
func (b *Blueprint) ResolveNestedInputs(given map[string]Value, choices Choices) (map[string]Value, error) {
	known := Blueprint{Inputs: slices.Clone(b.Inputs)}
	answers := map[string]json.RawMessage{}
	for name, value := range given {
		answers[name] = value.JSON
	}
	// An object that is spread may yet give any input.
	_, open := answers["_"]
	delete(answers, "_")
	later := map[string]Value{}
	for i, in := range known.Inputs {
		value, ok := given[in.Name]
		known.Inputs[i].Sensitive = in.Sensitive || value.Sensitive
		if (ok || open) && value.JSON == nil {
			known.Inputs[i] = Input{Name: in.Name, Default: &Value{JSON: json.RawMessage(`""`)}}
			later[in.Name] = Value{}
		}
	}
	values, err := known.ResolveInputs(answers, choices)
	if err != nil {
		return nil, err
	}
	maps.Copy(values, later)
	return values, nil
}

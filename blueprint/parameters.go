package blueprint

import (
	"errors"
	"slices"
)

// Parameters lists, sorted, the parameters that the blueprint names. A template may also read one
// whose name it computes, which [Scope.OnParam] reports.
func (b *Blueprint) Parameters() []string {
	names := slices.Clone(b.parameters)
	for _, in := range b.Inputs {
		if in.Parameter != "" {
			names = append(names, in.Parameter)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// CheckOutputParameters finds, before launch, the parameters that the outputs need and the scope lacks.
func (b *Blueprint) CheckOutputParameters(scope Scope) error {
	r := &rendering{scope: scope.table(nil)}
	for _, output := range b.Outputs {
		output.value.eachText(r.checkParameters)
	}
	return errors.Join(r.mistakes...)
}

func namedParameters(texts ...*text) []string {
	var names []string
	for _, t := range texts {
		for _, ref := range t.References {
			if len(ref.Path) > 1 && ref.Path[0] == "params" {
				names = append(names, ref.Path[1])
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (v *value) eachText(visit func(*text)) {
	if v == nil {
		return
	}
	if v.text != nil {
		visit(v.text)
	}
	for _, key := range v.keys {
		visit(key)
	}
	for _, item := range v.items {
		item.eachText(visit)
	}
}

package blueprint

import "slices"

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

// CheckOutputParameters reports the parameters that the outputs need and the scope lacks, so that a
// launch can fail before it creates anything. Its errors are like those of [Grain.Render].
func (b *Blueprint) CheckOutputParameters(scope Scope) error {
	r := &rendering{scope: scope.table(nil)}
	for _, output := range b.Outputs {
		output.value.eachText(r.checkParameters)
	}
	return r.err()
}

func namedParameters(texts ...*text) []string {
	var names []string
	for _, t := range texts {
		for _, ref := range t.References {
			if name, ok := ref.NameUnder("params"); ok {
				names = append(names, name)
			}
		}
	}
	return names
}

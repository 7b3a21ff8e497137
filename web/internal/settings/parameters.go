package settings

import (
	"cmp"
	"slices"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func parameters() section {
	return section{
		name: "parameters", title: "Parameters", icon: "sliders", reader: access.Viewer, add: "New parameter",
		about:   "Values that every blueprint can read, as .params.NAME.",
		list:    searchable(listParameters, "parameter", func(row parameterRow) string { return row.Name }, parameterList),
		editors: editors{"new": newParameter, "edit": editParameter},
		actions: actions{"remove": func(r *site.Request, name string) error {
			return r.Engine.Spaces.RemoveParameter(r.Context(), scopedCaller(r), name)
		}},
	}
}

// parameterRow is a row of the list. hidden is true for an account's parameter that the space overrides.
type parameterRow struct {
	spaces.Parameter
	hidden bool
}

func listParameters(r *site.Request) (rows []parameterRow, _ error) {
	seen, err := r.Engine.Spaces.Parameters(r.Context(), r.Caller)
	var ofAccount []spaces.Parameter
	if err == nil && isAccountAdmin(r.Caller) {
		ofAccount, err = r.Engine.Spaces.Parameters(r.Context(), r.Caller.In(access.AllSpaces))
	}
	for _, parameter := range seen {
		rows = append(rows, parameterRow{parameter, false})
		at, found := slices.BinarySearchFunc(ofAccount, parameter.Name,
			func(p spaces.Parameter, name string) int { return cmp.Compare(p.Name, name) })
		if found && parameter.Scope != access.AllSpaces {
			rows = append(rows, parameterRow{ofAccount[at], true})
		}
	}
	return rows, err
}

func parameterFields(r *site.Request, present spaces.Parameter) []control {
	value := lines("value", "Value", "", present.Value)
	if present.Sensitive {
		value = secretLines("value", "Value", keepHint)
	} else if r.Line("sensitive") == "true" || r.PostForm.Has(ui.KeptPrefix+"value") {
		value = secretLines("value", "Value", "")
	}
	return []control{
		value, checkbox("sensitive", "Sensitive", "Masked wherever torq would show it.", ticked(present.Sensitive)...),
		line("description", "Description", "", present.Description),
	}
}

func newParameter(r *site.Request) (editor, error) {
	fields := slices.Concat([]control{required("name", "Name", "")}, parameterFields(r, spaces.Parameter{}), []control{scopeChoice(r)})
	return editor{title: "New parameter", fields: fields, save: func() (*secret, error) {
		return nil, setParameter(r, spaces.ParameterChange{Name: r.Line("name"), New: true}, spaces.Parameter{})
	}}, nil
}

func editParameter(r *site.Request) (editor, error) {
	all, err := r.Engine.Spaces.Parameters(r.Context(), scopedCaller(r))
	own := slices.DeleteFunc(all, func(p spaces.Parameter) bool { return p.Scope != scopedCaller(r).Space })
	present, err := findNamed(r, own, err, func(p spaces.Parameter) string { return p.Name })
	return editor{title: "Change " + present.Name, fields: parameterFields(r, present), version: present.Version, save: func() (*secret, error) {
		return nil, setParameter(r, spaces.ParameterChange{Name: present.Name}, present)
	}}, err
}

func setParameter(r *site.Request, change spaces.ParameterChange, present spaces.Parameter) error {
	change.Sensitive, change.Description = new(r.Line("sensitive") == "true"), new(r.Line("description"))
	switch text := r.Text("value"); {
	// A value that was left alone keeps even its line ends, which a browser rewrites.
	case !change.New && !present.Sensitive && text == site.Lines(present.Value):
	case !present.Sensitive && !*change.Sensitive:
		change.Value = &text
	case r.Secret("value") != "":
		change.Value = new(r.Secret("value"))
	}
	_, err := r.Engine.Spaces.SetParameter(r.Context(), scopedCaller(r), change)
	return err
}

package settings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func parameters() section {
	return section{
		name: "parameters", title: "Parameters", icon: "sliders", reader: access.Viewer, add: "New parameter",
		about:   "Values that every blueprint can read, as .params.NAME.",
		list:    listParameters,
		editors: editors{"new": newParameter, "edit": editParameter},
		actions: actions{"remove": func(r *site.Request, name string) error {
			return r.Engine.Spaces.RemoveParameter(r.Context(), scoped(r), name)
		}},
	}
}

// parameterRow is hidden where it is the account's, and the space has its own of that name.
type parameterRow struct {
	spaces.Parameter
	hidden bool
}

func listParameters(r *site.Request) (templ.Component, error) {
	seen, err := r.Engine.Spaces.Parameters(r.Context(), r.Caller)
	var ofAccount []spaces.Parameter
	if err == nil && runsAccount(r.Caller) {
		ofAccount, err = r.Engine.Spaces.Parameters(r.Context(), r.Caller.In(access.AllSpaces))
	}
	var rows []parameterRow
	for _, parameter := range seen {
		rows = append(rows, parameterRow{parameter, false})
		at, found := slices.BinarySearchFunc(ofAccount, parameter.Name, func(p spaces.Parameter, name string) int { return cmp.Compare(p.Name, name) })
		if found && parameter.Scope != access.AllSpaces {
			rows = append(rows, parameterRow{ofAccount[at], true})
		}
	}
	return searched(r, "parameter", func(row parameterRow) string { return row.Name }, parameterList)(rows, err)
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
	all, err := r.Engine.Spaces.Parameters(r.Context(), scoped(r))
	own := slices.DeleteFunc(all, func(p spaces.Parameter) bool { return p.Scope != scoped(r).Space })
	present, err := subject(r, own, err, func(p spaces.Parameter) string { return p.Name })
	return editor{title: "Change " + present.Name, fields: parameterFields(r, present), version: present.Version, save: func() (*secret, error) {
		return nil, setParameter(r, spaces.ParameterChange{Name: present.Name}, present)
	}}, err
}

func setParameter(r *site.Request, change spaces.ParameterChange, present spaces.Parameter) error {
	change.Sensitive, change.Description = new(r.Line("sensitive") == "true"), new(r.Line("description"))
	switch text := r.Text("value"); {
	// A value that was left alone keeps even its line ends, which a browser rewrites.
	case !change.New && !present.Sensitive && text == strings.ReplaceAll(present.Value, "\r\n", "\n"):
	case !present.Sensitive && !*change.Sensitive:
		change.Value = &text
	case r.Secret("value") != "":
		change.Value = new(r.Secret("value"))
	}
	_, err := r.Engine.Spaces.SetParameter(r.Context(), scoped(r), change)
	return err
}

package settings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func parameters() section {
	return section{
		name: "parameters", title: "Parameters", icon: "sliders", reader: engine.Viewer, add: "New parameter",
		about:   "Values that every blueprint can read, as .params.NAME.",
		list:    listParameters,
		editors: editors{"new": newParameter, "edit": editParameter},
		actions: actions{"remove": func(r *site.Request, name string) error {
			return r.Engine.RemoveParameter(r.Context(), scoped(r), name)
		}},
	}
}

// parameterRow is hidden where it is the account's, and the space has its own of that name.
type parameterRow struct {
	engine.Parameter
	hidden bool
}

func listParameters(r *site.Request) (templ.Component, error) {
	seen, err := r.Engine.Parameters(r.Context(), r.Caller)
	var ofAccount []engine.Parameter
	if err == nil && runsAccount(r.Caller) {
		ofAccount, err = r.Engine.Parameters(r.Context(), r.Caller.In(engine.AllSpaces))
	}
	var rows []parameterRow
	for _, parameter := range seen {
		rows = append(rows, parameterRow{parameter, false})
		at, found := slices.BinarySearchFunc(ofAccount, parameter.Name, func(p engine.Parameter, name string) int { return cmp.Compare(p.Name, name) })
		if found && parameter.Scope != engine.AllSpaces {
			rows = append(rows, parameterRow{ofAccount[at], true})
		}
	}
	return searched(r, "parameter", func(row parameterRow) string { return row.Name }, parameterList)(rows, err)
}

func parameterFields(r *site.Request, present engine.Parameter) []control {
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
	fields := slices.Concat([]control{required("name", "Name", "")}, parameterFields(r, engine.Parameter{}), []control{scopeChoice(r)})
	return editor{title: "New parameter", fields: fields, save: func() (*secret, error) {
		return nil, setParameter(r, engine.ParameterChange{Name: r.Line("name"), New: true}, engine.Parameter{})
	}}, nil
}

func editParameter(r *site.Request) (editor, error) {
	all, err := r.Engine.Parameters(r.Context(), scoped(r))
	own := slices.DeleteFunc(all, func(p engine.Parameter) bool { return p.Scope != scoped(r).Space })
	present, err := subject(r, own, err, func(p engine.Parameter) string { return p.Name })
	return editor{title: "Change " + present.Name, fields: parameterFields(r, present), version: present.Version, save: func() (*secret, error) {
		return nil, setParameter(r, engine.ParameterChange{Name: present.Name}, present)
	}}, err
}

func setParameter(r *site.Request, change engine.ParameterChange, present engine.Parameter) error {
	change.Sensitive, change.Description = new(r.Line("sensitive") == "true"), new(r.Line("description"))
	switch text := r.Text("value"); {
	// A value that was left alone keeps even its line ends, which a browser rewrites.
	case !change.New && !present.Sensitive && text == strings.ReplaceAll(present.Value, "\r\n", "\n"):
	case !present.Sensitive && !*change.Sensitive:
		change.Value = &text
	case r.Secret("value") != "":
		change.Value = new(r.Secret("value"))
	}
	_, err := r.Engine.SetParameter(r.Context(), scoped(r), change)
	return err
}

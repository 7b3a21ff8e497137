package settings

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/a-h/templ"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/web/internal/site"
)

func parameters() section {
	return section{
		name: "parameters", title: "Parameters", icon: "sliders", reader: engine.Viewer, add: "New parameter",
		about: "Values that every blueprint can read, as .params.NAME.",
		list: func(r *site.Request) (templ.Component, error) {
			all, err := r.Engine.Parameters(r.Context(), r.Caller)
			return parameterList(all), err
		},
		editors: editors{"new": newParameter, "edit": editParameter},
		actions: actions{"remove": func(r *site.Request, name string) error {
			return r.Engine.RemoveParameter(r.Context(), scoped(r), name)
		}},
	}
}

func parameterFields(r *site.Request, present engine.Parameter) []control {
	value := lines("value", "Value", "", present.Value)
	if present.Sensitive || typed(r, "sensitive") == "true" {
		value = secretLines("value", "Value", "A sensitive value is never shown, so give it again.")
	}
	return []control{
		value, checkbox("sensitive", "Sensitive", "Masked wherever torq would show it.", strconv.FormatBool(present.Sensitive)),
		line("description", "Description", "", present.Description),
	}
}

func newParameter(r *site.Request) (editor, error) {
	fields := slices.Concat([]control{required("name", "Name", "")}, parameterFields(r, engine.Parameter{}), []control{scopeChoice(r)})
	return editor{"New parameter", fields, func() (*secret, error) {
		caller, name := scoped(r), typed(r, "name")
		all, err := r.Engine.Parameters(r.Context(), caller)
		if err != nil {
			return nil, err
		} else if slices.ContainsFunc(all, func(p engine.Parameter) bool { return p.Name == name && p.Scope == caller.Space }) {
			return nil, site.Refuse(http.StatusConflict, "there is a parameter %q already; change that, or choose another name", name)
		}
		return nil, setParameter(r, name, false)
	}}, nil
}

func editParameter(r *site.Request) (editor, error) {
	all, err := r.Engine.Parameters(r.Context(), scoped(r))
	present, err := subject(r, all, err, func(p engine.Parameter) string { return p.Name })
	return editor{"Change " + present.Name, parameterFields(r, present), func() (*secret, error) {
		return nil, setParameter(r, present.Name, present.Sensitive)
	}}, err
}

func setParameter(r *site.Request, name string, wasSensitive bool) error {
	change := engine.ParameterChange{
		Name: name, Value: new(typedText(r, "value")), Sensitive: new(typed(r, "sensitive") == "true"), Description: new(typed(r, "description")),
	}
	// The form does not show such a value, so an empty field is an oversight.
	if *change.Value == "" && (wasSensitive || *change.Sensitive) {
		return site.Refuse(http.StatusBadRequest, "give the value; a sensitive one is not kept in the form")
	}
	_, err := r.Engine.SetParameter(r.Context(), scoped(r), change)
	return err
}

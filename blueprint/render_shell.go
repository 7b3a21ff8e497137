package blueprint

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/script"
	"github.com/torq-env/torq/blueprint/internal/template"
)

func (r *rendering) files(files []namedSource) []File {
	var rendered []File
	taken := map[string]bool{}
	for _, file := range files {
		name, nameKnown := file.name.render(r, "")
		source, known := r.source(file.source)
		if !known || !nameKnown {
			continue
		}
		name = path.Clean(cmp.Or(strings.ReplaceAll(name, `\`, "/"), path.Base(source.Path)))
		switch {
		case !filepath.IsLocal(name):
			r.failf(source.Position, "the name %q is outside the working folder; give this file a relative one, with no ..", name)
		case taken[name]:
			r.failf(source.Position, "two files are named %q; give one of them a different `name`", name)
		}
		taken[name], rendered = true, append(rendered, File{Source: source, Name: name})
	}
	return rendered
}

func (r *rendering) activity(a activity) Activity {
	var rendered Activity
	rendered.ContinueOnError, _ = a.continueOnError.render(r, false)
	for _, c := range a.commands {
		parts, ok := r.parts(c.text)
		if !ok {
			continue
		}
		if bound, ok := r.bind(c.text, parts, script.Bind); ok {
			bound.Name, bound.Outputs = c.name, slices.Clone(c.outputs)
			rendered.Commands = append(rendered.Commands, bound)
		}
	}
	return rendered
}

func (r *rendering) parts(t *text) ([]script.Part, bool) {
	if !r.canRender(t) {
		return nil, false
	}
	rendered, problem := t.RenderParts(r.scope, &r.budget)
	if !r.succeeded(t, problem) {
		return nil, false
	}
	parts := make([]script.Part, len(rendered))
	for i, part := range rendered {
		parts[i] = script.Part{Text: part.Text, Data: part.Rendered && !part.Raw, Sensitive: part.Sensitive}
	}
	return parts, true
}

// binder turns a rendered command into a script of one language, and the values that it reads.
type binder func([]script.Part) (string, []script.Part, error)

func (r *rendering) bind(t *text, parts []script.Part, bind binder) (Command, bool) {
	text, values, err := bind(parts)
	if err != nil {
		r.failf(t.position(), "%v", err)
		return Command{}, false
	}
	bound := Command{Script: text}
	for _, value := range values {
		bound.Values = append(bound.Values, Value{JSON: template.Quote(value.Text), Sensitive: value.Sensitive})
	}
	return bound, true
}

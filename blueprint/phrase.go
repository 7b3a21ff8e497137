package blueprint

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

// phrase is a template that can be stored, to be rendered when its blueprint is no longer at hand.
type phrase struct{ *text }

func (p phrase) MarshalJSON() ([]byte, error) {
	f := formulaAt(p.position())
	f.Source, f.Liquid, f.Setting = p.node.Text, p.dialect == template.Liquid, p.Setting
	return json.Marshal(f)
}

func (p *phrase) UnmarshalJSON(stored []byte) error {
	var f formula
	if err := json.Unmarshal(stored, &f); err != nil {
		return err
	}
	p.text = &text{file: &file{name: f.File}, node: &document.Node{Text: f.Source}, dialect: template.Go}
	if p.node.Line, p.node.Column = f.Line, f.Column; f.Liquid {
		p.dialect = template.Liquid
	}
	var problems []template.Problem
	if p.Template, problems = p.dialect.Compile(f.Source); len(problems) > 0 {
		return errors.New(p.position().String() + ": this version of torq cannot read the template")
	}
	p.Setting = f.Setting
	return nil
}

// renderAs renders one of the keys as a setting.
func renderAs[T any](r *rendering, keys map[string]phrase, name string, parse func(string) (T, error), unset T) (T, bool) {
	p, ok := keys[name]
	if !ok {
		return unset, true
	}
	named := *p.text
	named.shownAs = name
	return (&setting[T]{&named, parse}).render(r, unset)
}

// fingerprint writes all that the phrase's result depends on, but for .self.
func (p phrase) fingerprint(to io.Writer, scope *template.Table) {
	_, _ = fmt.Fprintf(to, "%q", p.node.Text)
	for _, ref := range p.References {
		entry := template.Entry{Table: scope}
		for _, name := range ref.Path {
			if from := entry.Table; from != nil {
				var found bool
				if entry, found = from.Entries[name]; !found && from.Aside != nil {
					entry, _ = from.Aside(name)
				}
			}
		}
		if ref.Whole || entry.Table == nil {
			writeEntry(to, entry)
		}
	}
}

func writeEntry(to io.Writer, entry template.Entry) {
	// Marshalling leaves out the spaces that storing does.
	compact, _ := json.Marshal(entry.JSON)
	_, _ = fmt.Fprintf(to, "%q", compact)
	if entry.Table != nil {
		for _, name := range slices.Sorted(maps.Keys(entry.Table.Entries)) {
			_, _ = fmt.Fprintf(to, "%q", name)
			writeEntry(to, entry.Table.Entries[name])
		}
	}
}

// shown is the phrase's result, or its template where that is secret, random or not known yet.
func (p phrase) shown(r *rendering) string {
	if !p.Varies() && !r.awaitsSelf(p.text) {
		if result, problem := p.Render(r.scope, &r.budget); problem == nil && !result.Sensitive {
			return textOf(result.JSON)
		}
	}
	return p.node.Text
}

// awaitsSelf is true of a template that reads the grain's own outputs, while there are none.
func (r *rendering) awaitsSelf(t *text) bool {
	return r.scope.Entries["self"].Table == nil &&
		slices.ContainsFunc(t.References, func(ref template.Reference) bool { return len(ref.Path) > 0 && ref.Path[0] == "self" })
}

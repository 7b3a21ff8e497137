package blueprint

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/template"
)

// storedText is a template that can be stored, to be rendered when its blueprint is no longer at hand.
type storedText struct{ *text }

func (p storedText) MarshalJSON() ([]byte, error) {
	f := formulaAt(p.position())
	f.Source, f.Liquid, f.Setting = p.node.Text, p.dialect == template.Liquid, p.Setting
	return json.Marshal(f)
}

func (p *storedText) UnmarshalJSON(stored []byte) error {
	var f formula
	if err := json.Unmarshal(stored, &f); err != nil {
		return err
	}
	p.text = f.text()
	var problems []template.Problem
	if p.Template, problems = p.dialect.Compile(f.Source); len(problems) > 0 {
		return errors.New(p.position().String() + ": this version of torq cannot read the template")
	}
	p.Setting = f.Setting
	return nil
}

// renderAs renders one of the keys as a setting.
func renderAs[T any](r *rendering, keys map[string]storedText, name string, parse func(string) (T, error), unset T) (T, bool) {
	p, ok := keys[name]
	if !ok {
		return unset, true
	}
	named := *p.text
	named.shownAs = name
	return (&setting[T]{&named, parse}).render(r, unset)
}

// fingerprint writes all that the text's result depends on, except .self.
func (p storedText) fingerprint(to io.Writer, scope *template.Table) {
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

// shown is the text's result, or its template where that is secret, random or not known yet.
func (p storedText) shown(r *rendering) string {
	if !p.Varies() && !r.awaitsSelf(p.text) {
		if result, problem := p.Render(r.scope, &r.budget); problem == nil && !result.Sensitive {
			return valueOf(result).Text()
		}
	}
	return p.node.Text
}

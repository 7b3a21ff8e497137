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
	f := storedAt(p.position())
	f.setTemplate(p.text)
	return json.Marshal(f)
}

func (p *storedText) UnmarshalJSON(stored []byte) error {
	var f storedValue
	if err := json.Unmarshal(stored, &f); err != nil {
		return err
	}
	p.text = f.text()
	if !f.compile(p.text) {
		return errors.New(p.position().String() + ": this version of torq cannot read the template")
	}
	return nil
}

// renderAs renders one of the keys as a setting.
func renderAs[T any](r *rendering, keys map[string]storedText, name string, parse func(string) (T, error), unset T) (T, bool) {
	p, ok := keys[name]
	if !ok {
		return unset, true
	}
	named := *p.text
	named.settingName = name
	return (&setting[T]{&named, parse}).render(r, unset)
}

// fingerprint writes all that the text's result depends on, except .self.
func (p storedText) fingerprint(to io.Writer, scope *template.Table) {
	_, _ = fmt.Fprintf(to, "%q", p.node.Text)
	for _, ref := range p.References {
		if entry, _ := scope.Follow(ref.Path); ref.Whole || entry.Table == nil {
			writeEntry(to, entry)
		}
	}
}

func writeEntry(to io.Writer, entry template.Entry) {
	// Compact it, since a value loses its spaces when it is stored.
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
	if !p.Varies && !r.awaitsSelf(p.text) {
		if result, problem := p.Render(r.scope, &r.budget); problem == nil && !result.Sensitive {
			return valueOf(result).Text()
		}
	}
	return p.node.Text
}

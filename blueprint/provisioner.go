package blueprint

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/template"
)

// Provisioning is what is known of a grain's provisioners before its apply.
type Provisioning struct {
	// Provisioners leaves out those whose `if` is already known to be false.
	Provisioners []PartialProvisioner
	// DeferredTemplates is opaque JSON to store, and to give to [RenderProvisioners]. It is nil after
	// [Grain.RenderPartial], and may hold sensitive values.
	DeferredTemplates json.RawMessage
	// Digest changes with any of the provisioners' keys, or a value that a key reads, but not with their place in the file.
	Digest string
}

// PartialProvisioner is what is known of one provisioner before its grain has outputs. [Provisioner] has the rest.
type PartialProvisioner struct {
	// Number is its place in the grain's list, from 1.
	Number    int
	Type      string // file, local-exec or remote-exec
	AtDestroy bool
	// Sources are what a file provisioner uploads, or the scripts that a remote-exec runs.
	Sources []Source
	// Contents is true if a source ends in a slash, which means the folder's contents and not the folder.
	Contents bool
	// Summary tells an approver what it does, in lines that hold no sensitive value.
	Summary string
	// Digest covers what it does and where, but not how it signs in or is retried.
	Digest string
}

// deferredProvisioners is stored as JSON, so its field tags never change.
type deferredProvisioners struct {
	Provisioners []*provisioner `json:"provisioners"`
	Scope        Scope          `json:"scope"`
}

// provisioning describes the provisioners, and finds the mistakes in every template that can be rendered by now.
func (r *rendering) provisioning(s *grainSpec) (made Provisioning) {
	var deferred deferredProvisioners
	var references []template.Reference
	whole := sha256.New()
	for i, p := range s.provisioners {
		wanted, known := renderAs(r, p.Keys, "if", parseBool, true)
		if known && !wanted {
			continue
		}
		partial := PartialProvisioner{Number: i + 1, Type: p.Type, AtDestroy: p.AtDestroy}
		for _, at := range p.sources {
			source, _ := r.source(at)
			partial.Contents = source.Path != "" && strings.HasSuffix(storedText{at.path.text}.shown(r), "/")
			partial.Sources = append(partial.Sources, source)
		}
		if known {
			r.provisioner(p)
		}
		if r.trace != nil {
			work := sha256.New()
			p.each(func(name string, value storedText) {
				references = append(references, value.References...)
				_, _ = fmt.Fprint(whole, i, p.AtDestroy, name)
				value.fingerprint(whole, r.scope)
				if describesWork(name) {
					_, _ = fmt.Fprint(work, name)
					value.fingerprint(work, r.scope)
				}
			})
			partial.Summary, partial.Digest = r.summary(p, partial.Sources), fmt.Sprintf("%x", work.Sum(nil))
		}
		made.Provisioners = append(made.Provisioners, partial)
		deferred.Provisioners = append(deferred.Provisioners, p)
	}
	if len(made.Provisioners) == 0 || r.trace == nil {
		return made
	}
	if r.allUnits(s) {
		r.failf(s.provisioners[0].at, noUnitProvisioners)
	}
	deferred.Scope, made.Digest = r.trace.scope.referencedBy(references), fmt.Sprintf("%x", whole.Sum(nil))
	var err error
	if made.DeferredTemplates, err = template.Encode(deferred); err != nil {
		r.failf(s.provisioners[0].at, "%v", err)
	}
	return made
}

// each visits all of the provisioner's texts, always in the same order.
func (p *provisioner) each(visit func(name string, value storedText)) {
	byName := func(prefix string, keys map[string]storedText) {
		for _, name := range slices.Sorted(maps.Keys(keys)) {
			visit(prefix+name, keys[name])
		}
	}
	byName("connection.", p.Connection)
	byName("", p.Keys)
	byName("environment.", p.Environment)
	for _, word := range p.Interpreter {
		visit("interpreter", word)
	}
	for _, command := range p.Inline {
		visit("inline", command)
	}
}

// describesWork is true of the keys that say what a provisioner does, and where.
func describesWork(name string) bool {
	if key, ok := strings.CutPrefix(name, "connection."); ok {
		return slices.Contains([]string{"type", "host", "port", "user", "bastion-host"}, key)
	}
	return !slices.Contains([]string{"on-failure", "retry", "timeout"}, name)
}

func (r *rendering) summary(p *provisioner, sources []Source) string {
	var lines []string
	p.each(func(name string, value storedText) {
		if describesWork(name) {
			lines = append(lines, name+": "+strings.ReplaceAll(strings.TrimSpace(value.shown(r)), "\n", "\n  "))
		}
	})
	for _, at := range sources {
		lines = append(lines, strings.TrimSpace("source: "+at.Path+" "+at.Store+at.PublicURL()))
	}
	return strings.Join(lines, "\n")
}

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

package blueprint

import (
	"cmp"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds"
)

// This file is all that the language knows of the kinds of grain: it reads their lists of keys.

// kindsThatList names the kinds that list a key, followed by some others.
func kindsThatList(name string, others ...string) []string {
	return append(kinds.Names(func(k kind.Kind) bool { return lists(k.Name(), name) }), others...)
}

func lists(kindName, key string) bool {
	_, found := kinds.Key(kindName, key)
	return found
}

// listed restricts a key to the kinds that list it.
func (k key) listed() key { return k.only(kindsThatList(k.name)...) }

// withKindKeys adds the keys of these types that kinds define to a section's. One may take the place of a key that is
// otherwise known only from Torque's kinds.
func withKindKeys(shapes map[kind.Type]*shape, keys []key) []key {
	for _, k := range kinds.All {
		for _, own := range k.Keys() {
			if shapes[own.Type] == nil {
				continue
			}
			row := read(own.Name, shapes[own.Type], own.About).listed().guards()
			if at := slices.IndexFunc(keys, func(known key) bool { return known.name == own.Name }); at < 0 {
				keys = append(keys, row)
			} else if keys[at].support == isForeign {
				keys[at] = row.only(kindsThatList(own.Name, unsupportedKinds...)...)
			}
		}
	}
	return keys
}

// kindValue is what a grain gives for a key that its kind defines. One of the three is set.
type kindValue struct {
	kind.Key
	text   *setting[string]
	value  *value
	source *source
}

// kindKeys checks the built-in keys that a grain's kind lists, and reads those that it defines.
func (p *parser) kindKeys(kindName string, outer, spec fields, owner *document.Node, what string) (values []kindValue) {
	for _, k := range kinds.Keys(kindName) {
		if k.Required && outer["spec"] != nil && !outer.mentions("source") && !outer.mentions("activities") {
			p.require(spec, k.Name, owner, "the spec of "+what)
		}
		read, n := kindValue{Key: k}, given(cmp.Or(spec[k.Name], outer[k.Name]))
		switch {
		case k.Type == kind.Builtin && k.Check != nil && n != nil:
			if err := k.Check(n.Text); err != nil {
				p.errorf(n.Place, "%v", err)
			}
		case k.Type == kind.Text:
			read.text = readSetting(p, n, k.Name, func(text string) (string, error) {
				if k.Check == nil {
					return text, nil
				}
				return text, k.Check(text)
			})
		case k.Type == kind.Value && n != nil:
			read.value = p.value(n)
		case k.Type == kind.Source:
			read.source = p.source(n)
		}
		if read.text != nil || read.value != nil || read.source != nil || k.Type == kind.Text && k.Default != "" {
			values = append(values, read)
		}
	}
	return values
}

// kindValues leaves out those that are not known yet.
func (r *rendering) kindValues(given []kindValue, spec *Spec) {
	if len(given) > 0 {
		spec.Values, spec.Paths = map[string]Value{}, map[string]Source{}
	}
	for _, v := range given {
		switch v.Type {
		case kind.Text:
			if text, known := v.text.render(r, v.Default); known {
				spec.Values[v.Name] = Value{JSON: template.Quote(text)}
			}
		case kind.Value:
			if value, known := r.value(v.value); known {
				spec.Values[v.Name] = value
			}
		default:
			if at, known := r.source(v.source); known {
				spec.Paths[v.Name] = at
			}
		}
	}
}

// onlyProvisions is true of a kind whose grains consist of their provisioners.
func onlyProvisions(kindName string) bool {
	key, _ := kinds.Key(kindName, "provisioners")
	return key.Required
}

package blueprint

import (
	"cmp"
	"errors"
	"net/url"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
	"github.com/torq-env/torq/grain"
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

// withKindKeys adds the keys that kinds define to a section's: their hooks, or all the others. One may take the place of
// a key that is otherwise known only from Torque's kinds.
func withKindKeys(hooks bool, keys []key) []key {
	for _, k := range kinds.All {
		for _, own := range k.Keys() {
			if own.Type == kind.Builtin || (own.Type == kind.Hook) != hooks {
				continue
			}
			row := rowOf(own, own.Name).listed()
			if at := slices.IndexFunc(keys, func(known key) bool { return known.name == own.Name }); at < 0 {
				keys = append(keys, row)
			} else if keys[at].support == isForeign {
				keys[at] = row.only(kindsThatList(own.Name, unsupportedKinds...)...)
			}
		}
	}
	return keys
}

// rowOf describes a kind's key to the parser and the schema. flat is its name in a spec.
func rowOf(own kind.Key, flat string) key {
	row := read(own.Name, map[kind.Type]*shape{
		kind.Text: textOrNull, kind.Value: anyShape, kind.Pairs: pairsShape, kind.Words: either(textOrNull, listOf(textShape)),
		kind.Commands: listOf(textShape), kind.Source: sourceSection.shape(), kind.Hook: hookSection.shape(),
		kind.Sources: listOf(either(sourceSection.shape(), listedSourceSection.shape())),
	}[own.Type], own.About).alsoSpelled(own.Old...).guards()
	if own.Type == kind.Section {
		inside := &section{id: flat, name: flat, home: "under " + own.Name, closed: true}
		for _, inner := range own.Keys {
			inside.keys = append(inside.keys, rowOf(inner, flat+"."+inner.Name))
		}
		row.shape = inside.shape()
	}
	return row
}

var listedSourceSection = &section{id: "listed-source", name: "an item of a list of sources", home: "beside source", keys: []key{
	read("source", sourceSection.shape(), "Where the file is.").mandatory(),
}}

// permissionsKey is built in, since Torque writes it under agent.kubernetes. A spec has it like a kind's own Section.
var permissionsKey = kind.Key{Name: "permissions", Type: kind.Section, About: "A Secret in the agent's cluster that holds the kubeconfig of the cluster to deploy to.", Keys: []kind.Key{
	{Name: "secret-name", Type: kind.Text, About: "The Secret's name.", Check: func(text string) error {
		_, err := parseName(text) // an empty one must not lead to the agent's own cluster
		return err
	}},
	{Name: "secret-namespace", Type: kind.Text, About: "The Secret's namespace. The default is the agent's."},
	{Name: "destination-context-name", Type: kind.Text, About: "The context to use in that kubeconfig."},
}}

// kindValue is what a grain gives for a key that its kind defines, or for one item of it. One of the rest is set.
type kindValue struct {
	name, fallback string

	text     *setting[string]
	value    *value
	word     *text
	source   *source
	pairs    *grainSpec
	commands *activity
}

// kindKeys checks the built-in keys that a grain's kind lists, and reads those that it defines.
func (p *parser) kindKeys(s *grainSpec, kindName string, outer, spec fields, owner *document.Node, what string) {
	for _, k := range kinds.Keys(kindName) {
		if k.Required && outer["spec"] != nil && !outer.mentions("source") && !outer.mentions("activities") {
			p.require(spec, k.Name, owner, "the spec of "+what)
		}
		switch n := given(cmp.Or(spec[k.Name], outer[k.Name])); {
		case k.Type == kind.Builtin && k.Check != nil && n != nil:
			if err := k.Check(n.Text); err != nil {
				p.errorf(n.Place, "%v", err)
			}
		case k.Type != kind.Builtin && k.Type != kind.Hook:
			p.kindKey(s, k, k.Name, specSection, n)
		}
	}
}

// kindKey reads one key of a section. name is the one that it has in a spec.
func (p *parser) kindKey(s *grainSpec, k kind.Key, name string, in *section, n *document.Node) {
	add := func(v kindValue) { s.kindValues = append(s.kindValues, v) }
	if n == nil && k.Default == "" {
		return
	}
	switch k.Type {
	case kind.Text:
		add(kindValue{name: name, fallback: k.Default, text: readSetting(p, n, name, func(text string) (string, error) {
			if k.Check == nil {
				return text, nil
			}
			return text, k.Check(text)
		})})
	case kind.Value:
		add(kindValue{name: name, value: p.value(n)})
	case kind.Pairs:
		pairs := &grainSpec{}
		p.grainInputs(pairs, n)
		add(kindValue{name: name, pairs: pairs})
	case kind.Words:
		for i, word := range p.arguments(n, name) {
			add(kindValue{name: grain.ItemKey(name, i), word: word})
		}
	case kind.Commands:
		commands := &activity{}
		for _, item := range p.items(n, name) {
			commands.commands = append(commands.commands, p.command(item))
		}
		add(kindValue{name: name, commands: commands})
	case kind.Source:
		add(kindValue{name: name, source: p.source(n)})
	case kind.Sources:
		for i, item := range p.mapOrList(n, name) {
			if item.Get("source") != nil {
				item = p.fields(item, listedSourceSection)["source"]
			}
			add(kindValue{name: grain.ItemKey(name, i), source: p.source(item)})
		}
	case kind.Hook:
		s.hooks = append(s.hooks, p.hook(name, n))
	case kind.Section:
		inside := in.find(k.Name).shape.sections[0]
		f := p.fields(n, inside)
		for _, inner := range k.Keys {
			if inner.Required && !isEmpty(n) {
				p.require(f, inner.Name, n, name)
			}
			p.kindKey(s, inner, name+"."+inner.Name, inside, given(f[inner.Name]))
		}
	}
}

// grainSource reads a grain's own source. One that its kind fetches becomes a value, and is not pinned.
func (p *parser) grainSource(s *grainSpec, n *document.Node) {
	fetcher, fetches := kinds.Find(p.subject.kind).(kind.Fetcher)
	if !fetches || n == nil {
		s.source = p.source(n)
		return
	}
	f := p.fields(n, sourceSection)
	path, mark := p.require(f, "path", n, "source"), cmp.Or(given(f["chart-version"]), given(f["resource-type"]))
	switch {
	case path != nil && fetcher.Fetches(path.Text, mark != nil):
		for _, key := range []string{"store", "branch", "tag", "commit"} {
			if unused := given(f[key]); unused != nil {
				p.warnf(unused.Place, "the path is not in a git repository, so %s is not used", key)
			}
		}
		p.kindKey(s, kind.Key{Type: kind.Text, Check: checkFetchedAddress}, grain.AddressKey, nil, path)
		p.kindKey(s, kind.Key{Type: kind.Text}, "chart-version", nil, given(f["chart-version"]))
	case mark != nil:
		p.refuse(mark.Place, "chart-version or resource-type for a source in a store; make the path the chart's address, "+
			"such as https://charts.example.com/NAME or oci://registry.example.com/team/NAME")
	default:
		s.source = p.sourceAt(f, f["store"], path)
	}
}

func checkFetchedAddress(text string) error {
	if address, err := url.Parse(text); err != nil || address.Host == "" {
		return errors.New("this is not an address")
	} else if address.User != nil {
		return errors.New("the address is shown in clear, so it cannot hold a user or a password; give those in a credential")
	}
	return nil
}

// replacesSource reports whether the grain has a key with which it needs no source.
func replacesSource(kindName string, spec fields) bool {
	return slices.ContainsFunc(kinds.Keys(kindName), func(k kind.Key) bool { return k.ReplacesSource && spec.mentions(k.Name) })
}

// kindValues leaves out those that are not known yet.
func (r *rendering) kindValues(given []kindValue, spec *Spec) {
	if len(given) > 0 {
		spec.Values, spec.Paths = map[string]Value{}, map[string]Source{}
	}
	for _, v := range given {
		switch {
		case v.value != nil:
			if value, known := r.value(v.value); known {
				spec.Values[v.name] = value
			}
		case v.word != nil:
			if word, known := r.text(v.word); known {
				spec.Values[v.name] = r.forProcess(word, v.word.position())
			}
		case v.pairs != nil:
			for name, value := range r.inputs(v.pairs, false) {
				spec.Values[v.name+"."+name] = value
			}
		case v.commands != nil:
			spec.Deploy = r.activity(*v.commands)
		case v.source != nil:
			if at, known := r.source(v.source); known {
				spec.Paths[v.name] = at
			}
		default:
			if text, known := v.text.render(r, v.fallback); known && text != "" {
				spec.Values[v.name] = Value{JSON: template.Quote(text)}
			}
		}
	}
}

// onlyProvisions is true of a kind whose grains consist of their provisioners.
func onlyProvisions(kindName string) bool {
	key, _ := kinds.Key(kindName, "provisioners")
	return key.Required
}

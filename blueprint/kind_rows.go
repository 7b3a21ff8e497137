package blueprint

import (
	"slices"

	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds"
)

// The language knows a kind of grain only by its list of keys. This file turns those into the rows of its sections.

func lists(kindName, key string) bool {
	_, found := kinds.Key(kindName, key)
	return found
}

// listed restricts a key to the kinds that list it.
func (k key) listed() key {
	return k.only(kinds.Names(func(listing kind.Kind) bool { return lists(listing.Name(), k.name) })...)
}

// withKindKeys adds the keys that kinds define to a section's: their hooks, or all the others. Kinds that share a name share
// the row of the first.
func withKindKeys(hooks bool, keys []key) []key {
	for _, k := range kinds.All {
		for _, own := range k.Keys() {
			known := slices.ContainsFunc(keys, func(row key) bool { return row.name == own.Name })
			if !known && own.Type != kind.Builtin && (own.Type == kind.Hook) == hooks {
				keys = append(keys, rowOf(own, own.Name).listed())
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
		kind.Sources: listOf(listedSourceSection.shape()),
	}[own.Type], own.About).alsoSpelled(own.Old...).guards()
	switch {
	case own.Type == kind.Sections:
		row.shape = listOf(sectionOf(own, flat).shape())
	case own.Short != "":
		row.shape = either(textOrNull, sectionOf(own, flat).shape())
	case own.Type == kind.Section:
		row.shape = sectionOf(own, flat).shape()
	}
	return row
}

// sectionOf has the rows of the keys inside a kind's key.
func sectionOf(own kind.Key, flat string) *section {
	inside := &section{id: flat, name: flat, home: "under " + own.Name, closed: true}
	for _, inner := range own.Keys {
		inside.keys = append(inside.keys, rowOf(inner, flat+"."+inner.Name))
	}
	return inside
}

var listedSourceSection = &section{id: "listed-source", name: "an item of a list of sources", home: "in an item", keys: append([]key{
	read("source", sourceSection.shape(), "Where the file is. Its keys may also stand in the item itself."),
}, sourceSection.keys...)}

// permissionsKey is built in, since Torque writes it under agent.kubernetes. A spec has it like a kind's own Section.
var permissionsKey = kind.Key{Name: "permissions", Type: kind.Section, About: "A Secret in the agent's cluster that holds the kubeconfig of the cluster to deploy to.", Keys: []kind.Key{
	{Name: "secret-name", Type: kind.Text, About: "The Secret's name.", Check: func(text string) error {
		_, err := parseName(text) // an empty one must not lead to the agent's own cluster
		return err
	}},
	{Name: "secret-namespace", Type: kind.Text, About: "The Secret's namespace. The default is the agent's."},
	{Name: "destination-context-name", Type: kind.Text, About: "The context to use in that kubeconfig."},
}}

// onlyProvisions is true of a kind whose grains consist of their provisioners.
func onlyProvisions(kindName string) bool {
	key, _ := kinds.Key(kindName, "provisioners")
	return key.Required
}

package kind

import (
	"errors"

	"github.com/torq-env/torq/grain"
)

// Key describes a key of a grain's `spec`. It drives parsing and rendering, the schema, the pinning and checking of
// sources, the masking of secrets, and the comparison of updates.
type Key struct {
	Name string
	Type Type
	// About describes it in the schema.
	About string
	// Old has other spellings, which are read as this key.
	Old      []string
	Required bool
	// Immutable refuses an update that changes a Text, a Value or a Source while the grain holds resources.
	Immutable bool
	// ReplacesSource lets a grain that has this key go without a `source`.
	ReplacesSource bool
	// MarksInputs lets the driver ask Spec.ReadsInputs about a Value.
	MarksInputs bool
	// Default is its text if it is left out.
	Default string
	// Parameter names the one of the space that stands in for a Text that is left out. Spec.Parameter returns it, and
	// Check and Immutable do not apply to it.
	Parameter string
	// Check validates the key's text: after rendering for a Text, and as written for a Builtin.
	Check func(text string) error
	// Keys are those of a Section, or of each of Sections.
	Keys []Key
	// Short names the key of a Section that is meant by text in place of the whole map.
	Short string
	// Warn is given the texts of a Section's keys as they are written, and returns a warning or "".
	Warn func(written map[string]string) string
}

// Type says what a key holds, and where a driver finds it in a grain.Spec.
type Type int

const (
	// Builtin is a key that package blueprint defines. A kind only lists it.
	Builtin Type = iota
	// Text is a string that is no secret, and Value is any YAML, which may be one. Both are in Spec.Values.
	Text
	Value
	// Pairs are names and values, written as `inputs` are. Spec.Pairs returns them.
	Pairs
	// Words are arguments, split first and rendered second, so that one value is one word. Spec.Words returns them.
	Words
	// Commands are shell texts whose rendered values stay data. They are in Spec.Deploy, so a kind has one such key.
	Commands
	// Source is a file or a folder of a repository, and is in Spec.Paths. Spec.PathList returns Sources, a list of them.
	Source
	Sources
	// Hook is a script, and is in Spec.Hooks. Outside a Section, it is written under the Builtin key `scripts`.
	Hook
	// Section is a map of further keys. A spec has each of those as SECTION.KEY.
	Section
	// Sections is a list of such maps. A spec has their keys as SECTION.INDEX.KEY.
	Sections
)

func Builtins(names ...string) (keys []Key) {
	for _, name := range names {
		keys = append(keys, Key{Name: name})
	}
	return keys
}

// Flatten replaces each Section with its keys, under the names that they have in a spec.
func Flatten(keys []Key) (flat []Key) {
	for _, key := range keys {
		if key.Type != Section {
			flat = append(flat, key)
		}
		for _, inner := range Flatten(key.Keys) {
			inner.Name = key.Name + "." + inner.Name
			flat = append(flat, inner)
		}
	}
	return flat
}

// AdoptKey is `state` for a kind without a Terraform state, where it only says whether the grain takes over what exists.
var AdoptKey = Key{Name: "state", Check: func(text string) error {
	if text == string(grain.StateManaged) {
		return errors.New("state: managed is only for grains that run Terraform; this one takes auto or adopt")
	}
	return nil
}}

package kind

// Key is a key of a grain's `spec`. From it the blueprint is parsed and rendered, the schema is made, sources are
// pinned and checked, secrets are masked, and updates are compared.
type Key struct {
	Name string
	Type Type
	// About describes it in the schema.
	About    string
	Required bool
	// Immutable refuses an update that changes it while the grain holds resources.
	Immutable bool
	// Default is its text if it is left out.
	Default string
	// Check refuses a text. It is given a Text once that is rendered, and a Builtin as it is written.
	Check func(text string) error
}

// Type says what a key holds, and where a driver finds it in a grain.Spec.
type Type int

const (
	// Builtin is a key that package blueprint defines, with a field of its own in a spec. A kind only lists it.
	Builtin Type = iota
	// Text is a string that is no secret, and Value is any YAML, which may be one. Both are in Spec.Values.
	Text
	Value
	// Source is a file or a folder of a repository, and is in Spec.Paths.
	Source
	// Hook is a script under the Builtin key `scripts`, and is in Spec.Hooks.
	Hook
)

// Builtins lists keys of that type.
func Builtins(names ...string) (keys []Key) {
	for _, name := range names {
		keys = append(keys, Key{Name: name})
	}
	return keys
}

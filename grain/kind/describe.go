package kind

import (
	"encoding/json"
	"io/fs"
)

// Describer is a Kind that can read a source without running anything, for `torq bp validate` and `torq bp generate`.
type Describer interface {
	// Recognizes reports whether a file or a folder is a source of this kind, and of no other.
	Recognizes(repository fs.FS, path string) bool
	// Describe reads a source that Check has passed. A *Mistake says that a launch would fail. Any other error says
	// only that torq could not read it.
	Describe(repository fs.FS, path string) (Description, error)
}

// Mistake is an error in a source's own files.
type Mistake struct{ Err error }

func (m *Mistake) Error() string { return m.Err.Error() }
func (m *Mistake) Unwrap() error { return m.Err }

// Description is what a source takes and gives.
type Description struct {
	// Noun says what the source is, as in "Helm chart", and InputNoun what it calls an input, as in "value".
	Noun, InputNoun string
	Inputs          []Input
	Outputs         []Output
	// Takes reports whether the source may use an input that is not among Inputs. It is nil if it uses no other.
	Takes func(name string) bool
	// CheckName, if set, says why a run would refuse an input's name.
	CheckName func(name string) error
	// MoreOutputs is true if it may have outputs that are not among Outputs.
	MoreOutputs bool
	// Asks has the keys of the spec that a generated blueprint must ask its launcher for, such as a region.
	Asks []Input
	// Sets has the keys of the spec that a generated blueprint sets, with their texts, which may be templates.
	Sets map[string]string
	// Needs has the paths, from the repository's root, of what the source reads outside its own folder.
	Needs []string
	// Notes say what a generated blueprint lacks.
	Notes []string
}

// Input is a value that a source takes.
type Input struct {
	Name, About string
	// Type is string, number, bool or the word for a collection, such as list. If it is empty, the Default's type counts.
	Type string
	// Default is nil if there is none, or if it cannot be told. It must reach the tool unchanged when a grain passes it.
	Default json.RawMessage
	// Required is true if a run fails without it.
	Required, Sensitive bool
	// Minor keeps it out of a generated blueprint, for a source that has too many to ask for.
	Minor bool
	// Allowed lists its only values, and Pattern is a regular expression that the whole of it must match.
	Allowed []string
	Pattern string
}

// Output is a value that a source gives.
type Output struct{ Name, About string }

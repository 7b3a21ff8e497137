// Package kind defines what a kind of grain must provide: a [Kind], which describes it to the server and the CLI, and a
// [Driver] for each run. Each kind is a folder in grain/kinds, with a line in the list there.
package kind

import (
	"cmp"
	"fmt"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/shortlist"
	"github.com/torq-env/torq/grain/workspace"
)

// Kind describes a kind of grain.
type Kind interface {
	// Name is what a blueprint gives as `kind`.
	Name() string
	Traits() grain.Traits
	// Keys lists what its grains take, beyond the keys of every grain.
	Keys() []Key
	// Check says why a folder cannot be the source of such a grain, in words that follow the folder's name. The CLI,
	// the server and the runner all call it, for a kind that has a source.
	Check(folder Folder) error
	// Driver returns the driver of one run. Kinds with the trait TerraformState return nil, and the runner supplies
	// their driver. It links in the stand-in, which can take over the process, so other programs must not import it.
	Driver(w *workspace.Workspace) Driver
}

// Folder is the listing of a grain's source folder.
type Folder struct {
	// Path is where it is in its repository.
	Path string
	// Names are those of its files and folders.
	Names []string
	// Engine is the grain's, or empty if that is not known yet.
	Engine string
}

// Lacks returns the error for Check to give when the folder lacks a file.
func (f Folder) Lacks(what string) error {
	return fmt.Errorf("has no %s (%s holds %s)", what, f.Path, cmp.Or(shortlist.Of(f.Names), "nothing"))
}

// Key describes a key of a grain's `spec`. It drives parsing and rendering, the schema, the pinning and checking of
// sources, the masking of secrets, and the comparison of updates.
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
	// Check validates the key's text: after rendering for a Text, and as written for a Builtin.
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

func Builtins(names ...string) (keys []Key) {
	for _, name := range names {
		keys = append(keys, Key{Name: name})
	}
	return keys
}

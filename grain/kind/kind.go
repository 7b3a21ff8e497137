// Package kind says what a kind of grain must provide. Each kind is a folder in grain/kinds, with a line in the list
// there, and no other code names it.
package kind

import (
	"cmp"
	"fmt"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/shortlist"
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
	// Driver returns the driver of one run. The kinds with a Terraform state return nil, and the runner supplies
	// theirs: its stand-in can take over the process, and so must not be linked into every program that reads blueprints.
	Driver(w *workspace.Workspace) Driver
}

// Folder is a grain's source folder, as far as a listing shows it.
type Folder struct {
	// Path is where it is in its repository.
	Path string
	// Names are those of its files and folders.
	Names []string
	// Engine is the grain's, or empty if that is not known yet.
	Engine string
}

// Lacks returns the error of a Check for a folder without something.
func (f Folder) Lacks(what string) error {
	return fmt.Errorf("has no %s (%s holds %s)", what, f.Path, cmp.Or(shortlist.Of(f.Names), "nothing"))
}

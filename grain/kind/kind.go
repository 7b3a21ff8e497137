// Package kind defines what a kind of grain must provide: a [Kind], which describes it to the server and the CLI, and a
// [Driver] for each run. Each kind is a folder in grain/kinds, with a line in the list there.
package kind

import (
	"cmp"
	"fmt"
	"path"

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
	// Check says why a folder cannot be the source of such a grain, in words that follow the source's path. The CLI,
	// the server and the runner all call it, for a kind that has a source.
	Check(folder Folder) error
}

// Runnable is a Kind that brings its own driver. Every program that reads blueprints links it in, so a driver that
// needs a large library is a package of its own instead, and has a line in grain/runner/drivers.go.
type Runnable interface {
	Driver(w *workspace.Workspace) Driver
}

// Fetcher is a Kind whose source may be an address that its driver fetches, in place of a path in a repository.
type Fetcher interface {
	// Fetches is given the source's path as written, and whether the source has a chart-version or a resource-type.
	// Such a source is the spec's value of grain.AddressKey.
	Fetches(path string, marked bool) bool
}

// Folder is the listing of a grain's source folder.
type Folder struct {
	// Path is where it is in its repository.
	Path string
	// File is the name of the file in it that the source names, if it names one. That needs the trait FileSource.
	File string
	// Names are those of its files and folders.
	Names []string
	// Engine is the grain's, or empty if that is not known yet.
	Engine string
}

// Source is the path that the grain names.
func (f Folder) Source() string { return path.Join(f.Path, f.File) }

// Lacks returns the error for Check to give when the folder lacks a file.
func (f Folder) Lacks(what string) error {
	return fmt.Errorf("has no %s (%s holds %s)", what, f.Path, cmp.Or(shortlist.Of(f.Names), "nothing"))
}

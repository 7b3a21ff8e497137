// Package worktree shows a folder as a launch would see it: without what git ignores, and without
// the links that leave it.
//
// It asks the disk first, and lists the tree only once something is found there, so that a
// blueprint lying in some large, unrelated folder costs nothing.
package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/torq-env/torq/grain/source"
)

// Kind is what a path leads to.
type Kind int

// The last three are not in a snapshot.
const (
	File Kind = iota
	Folder
	Missing
	Ignored
	Outside
)

// Tree is a repository's working tree. Its methods take paths that begin with Root.
type Tree struct {
	Root  string // absolute
	index func() (source.Index, error)
}

// Open returns the tree at root, an absolute path, without the folders in exclude.
func Open(ctx context.Context, root string, exclude []string) *Tree {
	return &Tree{root, sync.OnceValues(func() (source.Index, error) { return source.ScanDir(ctx, root, exclude...) })}
}

// Err says why the tree has no snapshot. Kind then goes by the disk alone.
func (t *Tree) Err() error {
	_, err := t.index()
	return err
}

// Path turns a blueprint's path into one on the disk.
func (t *Tree) Path(name string) string { return filepath.Join(t.Root, filepath.FromSlash(name)) }

// Name is the opposite of Path.
func (t *Tree) Name(path string) string {
	name, err := filepath.Rel(t.Root, path)
	if err != nil {
		return path
	}
	return filepath.ToSlash(name)
}

// Kind says what a path leads to, following links.
func (t *Tree) Kind(path string) Kind {
	info, err := os.Stat(path)
	if err != nil {
		return Missing
	}
	name := t.Name(path)
	switch index, err := t.index(); {
	case index.IsDir(name) || err != nil && info.IsDir():
		return Folder
	case index.IsFile(name) || err != nil && info.Mode().IsRegular():
		return File
	case index.Outside(name):
		return Outside
	}
	return Ignored
}

// Holds reports whether a launch would find a file or folder at path.
func (t *Tree) Holds(path string) bool { return t.Kind(path) <= Folder }

// Bare reports whether the tree holds no module, unit or script, and no folder but blueprints/, as
// when a blueprint was copied somewhere without its repository.
func (t *Tree) Bare() bool {
	return !slices.ContainsFunc(Visible(t.Root), func(name string) bool {
		if info, err := os.Stat(t.Path(name)); err == nil && info.IsDir() {
			return name != "blueprints"
		}
		return slices.Contains([]string{".tf", ".tofu", ".hcl", ".sh"}, filepath.Ext(strings.TrimSuffix(name, ".json")))
	})
}

// Visible lists the names in a folder on the disk, less the hidden ones.
func Visible(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names
}

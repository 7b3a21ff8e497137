// Package kept stores what a grain's tool downloads, such as a chart or a role, and gives it to the grain's later runs.
//
// So an update, a rollback and a teardown work from the same files, and need no registry. An update with --latest
// starts with nothing kept, and fetches everything again.
package kept

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/workspace"
)

// Folders are those that one run has fetched or restored.
type Folders struct {
	w        *workspace.Workspace
	packages Packages
	used     map[string]string
}

func New(w *workspace.Workspace) *Folders {
	return &Folders{w, Packages{w.Host, filepath.Join(w.Dir, "code")}, map[string]string{}}
}

// Key names a download by all that decides its content, such as an address and a version.
func Key(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Has reports whether an earlier run has kept a folder under this key.
func (f *Folders) Has(key string) bool { return f.w.Code.Modules[key] != "" }

// Get puts the folder that is kept under key in dir. If there is none, it calls fetch to fill dir, and keeps that.
func (f *Folders) Get(ctx context.Context, key, dir string, fetch func() error) (err error) {
	if f.Has(key) {
		f.used[key] = f.w.Code.Modules[key]
		return f.packages.Unpack(ctx, f.used[key], dir)
	} else if err := fetch(); err != nil {
		return err
	}
	f.used[key], err = f.packages.Pack(ctx, dir)
	return err
}

// Save has the server keep the folders that the run has used, in place of earlier ones. Plan calls it after the last
// Get. It returns kind.ErrUnchanged from a run that was only to see whether they have changed, if they have not.
func (f *Folders) Save(ctx context.Context) error {
	code, stored := grain.Code{Modules: f.used}, f.w.Code
	if f.w.Action != grain.Deploy && f.w.Action != grain.Destroy || stored.Earlier == nil && maps.Equal(f.used, stored.Modules) {
		return nil
	} else if err := f.packages.Keep(ctx, code); err != nil {
		return err
	} else if f.w.Action == grain.Deploy && stored.Applied == code.Digest() {
		f.w.Note("the remote code has not moved, so there is nothing to do")
		return kind.ErrUnchanged
	}
	return nil
}

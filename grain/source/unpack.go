package source

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain/internal/gitmeta"
)

// Unpack writes a snapshot's tree into dir, which must be empty or not yet exist. It makes dir the
// root of a git repository, as Terragrunt's get_repo_root() needs, in which git tells the commit,
// branch, tags and remotes that were packed. It checks what [Scan] checks and never writes outside
// dir. A failure leaves dir empty.
func Unpack(r io.Reader, digest, dir string) error {
	return unpack(r, digest, dir, newTreeWriter(func(name string) string { return filepath.Join(dir, name) }))
}

func unpack(r io.Reader, digest, dir string, w *treeWriter) error {
	err := claim(dir)
	if err == nil {
		if err = extract(r, digest, w); err != nil {
			err = errors.Join(err, empty(dir))
		}
	}
	if err != nil {
		return fmt.Errorf("unpack snapshot %.12s into %s: %w", digest, dir, err)
	}
	return nil
}

// claim makes sure that dir is an empty folder, and so holds no link to be written through.
func claim(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	present, err := os.ReadDir(dir)
	if len(present) > 0 {
		return errors.New("the folder is not empty; use a new one")
	}
	return err
}

func extract(r io.Reader, digest string, w *treeWriter) error {
	c, err := read(r, digest, w.add)
	if err := cmp.Or(err, w.files.finish()); err != nil {
		return err
	}
	if err := w.makeLinks(); err != nil || w.clonesOnly && c.metadata == nil {
		return err
	}
	return gitmeta.WriteRepository(w.onDisk("."), c.metadata, c.index.Outside)
}

func empty(dir string) error {
	present, err := os.ReadDir(dir)
	for _, e := range present {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, e.Name())))
	}
	return err
}

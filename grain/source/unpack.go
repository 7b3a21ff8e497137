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

// Unpack writes a snapshot's tree into dir, which must be empty or not yet exist. It makes dir the root of a git
// repository, as Terragrunt's get_repo_root() needs, with the commit, branch, tags and remotes that were packed. It
// checks what [Scan] checks, and never writes outside dir. A failure leaves dir empty.
func Unpack(r io.Reader, digest, dir string) error {
	// Old snapshots have no metadata. Their teardown must get the answers from git that their apply got.
	return newTreeWriter(dir).unpack(r, digest, &gitmeta.Metadata{Branch: "main"})
}

// UnpackDownload is [Unpack] for what [PackDownload] wrote. Only a clone becomes a git repository.
func UnpackDownload(r io.Reader, digest, dir string) error {
	return newTreeWriter(dir).unpack(r, digest, nil)
}

// unpack uses fallback, which may be nil, if the snapshot has no git metadata.
func (w *treeWriter) unpack(r io.Reader, digest string, fallback *gitmeta.Metadata) error {
	err := makeEmptyDir(w.dir)
	if err == nil {
		if err = w.extract(r, digest, fallback); err != nil {
			err = errors.Join(err, removeContents(w.dir))
		}
	}
	if err != nil {
		return fmt.Errorf("unpack snapshot %.12s into %s: %w", digest, w.dir, err)
	}
	return nil
}

func (w *treeWriter) extract(r io.Reader, digest string, fallback *gitmeta.Metadata) error {
	c, readErr := read(r, digest, w.add)
	writeErr := w.files.finish()
	if err := cmp.Or(readErr, writeErr); err != nil {
		return err
	}
	metadata := cmp.Or(c.metadata, fallback)
	if err := w.makeLinks(); err != nil || metadata == nil {
		return err
	}
	return metadata.WriteRepository(w.dir, c.index.Outside)
}

// makeEmptyDir refuses a folder that holds anything, which could be a link to be written through.
func makeEmptyDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	present, err := os.ReadDir(dir)
	if len(present) > 0 {
		return errors.New("the folder is not empty; use a new one")
	}
	return err
}

func removeContents(dir string) error {
	present, err := os.ReadDir(dir)
	for _, e := range present {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, e.Name())))
	}
	return err
}

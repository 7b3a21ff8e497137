package source

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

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

// treeWriter writes a snapshot's entries to disk. If the disk treats two names as one, as macOS does README.md and
// readme.md, it does what git does: the later entry wins, except that only a file replaces a folder.
//
// A link is an empty file until all else is written, so nothing is ever written through one.
type treeWriter struct {
	dir string
	// onDisk returns the path of an entry. Tests replace it, to imitate a disk that ignores case.
	onDisk func(name string) string
	files  fileWriter
	links  []pendingLink
	fold   cases.Caser
	// folded has the names so far, as a disk that ignores case and Unicode's forms would see them.
	folded map[string]bool
}

type pendingLink struct{ name, folded, target string }

func newTreeWriter(dir string) *treeWriter {
	w := &treeWriter{dir: dir, fold: cases.Fold(), folded: map[string]bool{}}
	w.onDisk = func(name string) string { return filepath.Join(dir, name) }
	w.files.writers.SetLimit(min(runtime.GOMAXPROCS(0), maxWriters))
	return w
}

func (w *treeWriter) add(header *tar.Header, content io.Reader) error {
	name := strings.TrimSuffix(header.Name, "/")
	folded := w.fold.String(norm.NFD.String(name))
	if w.folded[folded] {
		if kept, err := w.resolveClash(name, folded, header.Typeflag == tar.TypeReg); kept || err != nil {
			return err
		}
	}
	w.folded[folded] = true
	switch header.Typeflag {
	case tar.TypeDir:
		return os.Mkdir(w.onDisk(name), 0o755)
	case tar.TypeSymlink:
		w.links = append(w.links, pendingLink{name, folded, header.Linkname})
		return w.files.write(w.onDisk(name), &tar.Header{}, content)
	}
	return w.files.write(w.onDisk(name), header, content)
}

// resolveClash removes an earlier entry that the disk finds under name, or reports that it is kept.
func (w *treeWriter) resolveClash(name, folded string, isFile bool) (kept bool, err error) {
	if err := w.files.finish(); err != nil {
		return false, err
	}
	earlier, err := os.Lstat(w.onDisk(name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case earlier.IsDir() && !isFile:
		return true, nil
	}
	if err := os.RemoveAll(w.onDisk(name)); err != nil {
		return false, err
	}
	w.links = slices.DeleteFunc(w.links, func(l pendingLink) bool {
		if !strings.HasPrefix(l.folded, folded) {
			return false
		}
		_, err := os.Lstat(w.onDisk(l.name))
		return err != nil
	})
	return false, nil
}

// makeLinks must wait until the whole snapshot has been checked.
func (w *treeWriter) makeLinks() error {
	for _, l := range w.links {
		if err := os.Remove(w.onDisk(l.name)); err != nil {
			return err
		}
		if err := os.Symlink(l.target, w.onDisk(l.name)); err != nil {
			return err
		}
	}
	for _, l := range w.links {
		if w.escapes(l.name) {
			return fmt.Errorf("the link %q leaves the tree on this disk, which ignores case; spell its target as the names are spelled", l.name)
		}
	}
	return nil
}

// escapes follows a link on the disk, which may find other links by a spelling that the index did not.
func (w *treeWriter) escapes(name string) bool {
	at, rest := ".", strings.Split(name, "/")
	for links := 0; len(rest) > 0 && links <= maxLinks; {
		next := path.Join(at, rest[0])
		if rest = rest[1:]; next == ".." {
			return true
		}
		if target, err := os.Readlink(w.onDisk(next)); err == nil {
			links, rest = links+1, append(strings.Split(target, "/"), rest...)
		} else {
			at = next
		}
	}
	return false
}

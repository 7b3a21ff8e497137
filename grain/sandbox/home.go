package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Where the sandbox forbids new files in the home folder, all runs share a second home inside it. Its path never
// changes, so what a run creates there, or leaves running, works for later runs. The two homes are synced before and
// after each run: a file is hard-linked into both, and a folder gets a symbolic link in the home that did not create
// it.

const (
	secondName = ".torq-home"
	// Inside secondName, ownName is the runs' home, and lastSyncName has a link to each entry as of the last sync.
	ownName, lastSyncName = "home", "level"
)

// secondHome is the runs' home folder, and the real one.
type secondHome struct {
	layout
	mounts bool
	real   string
}

// isClosed reports whether a run cannot create files in dir: it is hidden or, under Landlock, lies above a protected
// path.
func (h *secondHome) isClosed(dir string) bool {
	return h.at(dir) == hidden ||
		!h.mounts && h.at(dir) == writable && slices.ContainsFunc(h.protected(), func(path string) bool { return path != dir && within(path, dir) })
}

// isRunWritable reports whether a run could create or change an entry if its folder were open. A dotfile is the user's,
// even in torq's own folder.
func (h *secondHome) isRunWritable(name string) bool {
	real := filepath.Join(h.real, name)
	return (h.at(real) == writable || filepath.Dir(name) == "." && isUserFile(name)) &&
		!slices.ContainsFunc(h.protected(), func(path string) bool { return within(path, real) })
}

func (h *secondHome) path(name string) string {
	return filepath.Join(h.real, secondName, ownName, name)
}

// redirect points the variables that name the home folder, or one of XDG's in it, at the second.
func (h *secondHome) redirect(environ []string, home string) []string {
	for i, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if (name == "HOME" || strings.HasPrefix(name, "XDG_")) && within(filepath.Clean(value), filepath.Clean(home)) {
			environ[i] = name + "=" + h.path(strings.TrimPrefix(filepath.Clean(value), filepath.Clean(home)))
		}
	}
	return environ
}

// open makes the folder if it is missing. A link in its place could lead to what is hidden.
func (h *secondHome) open() (*os.Root, error) {
	dir := filepath.Join(h.real, secondName)
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	} else if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; remove it", dir)
	}
	return os.OpenRoot(dir)
}

// sync syncs one closed folder, and the closed folders inside it. Its error reports a run's changes that could not be
// carried over.
func (h *secondHome) sync(second *os.Root, dir string, afterRun bool) error {
	real, realErr := os.OpenRoot(filepath.Join(h.real, dir))
	own, ownErr := openFolder(second, filepath.Join(ownName, dir))
	last, lastErr := openFolder(second, filepath.Join(lastSyncName, dir))
	var names []string
	for _, root := range []*os.Root{real, own, last} {
		if root != nil {
			defer root.Close()
			entries, _ := fs.ReadDir(root.FS(), ".")
			for _, entry := range entries {
				names = append(names, entry.Name())
			}
		}
	}
	err := errors.Join(realErr, ownErr, lastErr)
	if err != nil {
		return err
	}
	for _, base := range slices.Compact(slices.Sorted(slices.Values(names))) {
		name := filepath.Join(dir, base)
		e := homeEntry{placeOf(real, base), placeOf(own, base), placeOf(last, base), filepath.Join(h.real, name), h.path(name)}
		switch access := h.at(e.realPath); {
		case name == secondName:
		case e.real.is(fs.ModeDir) && access == writable && h.isClosed(e.realPath):
			err = errors.Join(err, h.sync(second, name, afterRun))
		case h.isRunWritable(name):
			err = errors.Join(err, e.sync(afterRun))
		default:
			err = errors.Join(err, e.protect(access != hidden))
		}
	}
	return err
}

// openFolder creates and opens a folder, after removing any link or file in its place.
func openFolder(root *os.Root, name string) (*os.Root, error) {
	if info, err := root.Lstat(name); err == nil && !info.IsDir() {
		_ = root.Remove(name)
	}
	if err := root.MkdirAll(name, 0o700); err != nil {
		return nil, err
	}
	return root.OpenRoot(name)
}

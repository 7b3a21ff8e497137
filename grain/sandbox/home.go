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

// Where the home folder is closed to new files, all runs share a second one, which lies in an open folder inside it. Its path
// never changes, so what a run makes there, or leaves running, is good for later runs. Before and after each run, the
// two are brought level: files are hard links on both sides, and a folder has a symbolic link on the side that did not make it.

const (
	secondName = ".torq-home"
	// Inside that, ownName is the runs' home, and levelName has a link for each entry as it was when the two were last level.
	ownName, levelName = "home", "level"
)

// secondHome is the runs' home folder, and the real one.
type secondHome struct {
	layout
	mounts bool
	real   string
}

// isClosed is true of a hidden folder, and under Landlock of every one above a protected path.
func (h *secondHome) isClosed(dir string) bool {
	return h.at(dir) == hidden ||
		!h.mounts && h.at(dir) == writable && slices.ContainsFunc(h.protected(), func(path string) bool { return path != dir && within(path, dir) })
}

// isFree is true of what a run could have changed or made, if the folder were open. A name with a dot is the user's even in torq's own folder.
func (h *secondHome) isFree(name string) bool {
	real := filepath.Join(h.real, name)
	return (h.at(real) == writable || filepath.Dir(name) == "." && isUsers(name)) &&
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

// level brings one closed folder level, with those inside it. Its error tells of what a run did that could not be carried over.
func (h *secondHome) level(second *os.Root, dir string, afterRun bool) error {
	real, realErr := os.OpenRoot(filepath.Join(h.real, dir))
	own, ownErr := openFolder(second, filepath.Join(ownName, dir))
	last, lastErr := openFolder(second, filepath.Join(levelName, dir))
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
			err = errors.Join(err, h.level(second, name, afterRun))
		case h.isFree(name):
			err = errors.Join(err, e.level(afterRun))
		default:
			err = errors.Join(err, e.withhold(access != hidden))
		}
	}
	return err
}

// openFolder takes away a link that stands in the folder's place.
func openFolder(root *os.Root, name string) (*os.Root, error) {
	if info, err := root.Lstat(name); err == nil && !info.IsDir() {
		_ = root.Remove(name)
	}
	if err := root.MkdirAll(name, 0o700); err != nil {
		return nil, err
	}
	return root.OpenRoot(name)
}

package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

const (
	// homeName is the copy's name in a room's folder.
	homeName = "home"
	// maxCopied is the size past which a file is linked to, and not copied.
	maxCopied = 256 << 10
)

// homeCopy stands in for a home folder that is closed to new files. Closed folders are made anew. Their small files
// are copied, since programs replace those, and the rest of their entries are links to the real ones.
type homeCopy struct {
	layout
	mounts     bool
	real, room string
	// made has the folders that were made anew, and copied the time of each file, by their paths from the home folder.
	made   []string
	copied map[string]time.Time
}

// isClosed is true of a hidden folder, and under Landlock of every one above a protected path.
func (h *homeCopy) isClosed(dir string) bool {
	return h.at(dir) == hidden ||
		!h.mounts && h.at(dir) == writable && slices.ContainsFunc(h.protected(), func(path string) bool { return path != dir && within(path, dir) })
}

func (h *homeCopy) path(name string) string { return filepath.Join(h.room, homeName, name) }

func (h *homeCopy) make() error {
	h.copied = map[string]time.Time{}
	return h.makeFolder(".")
}

func (h *homeCopy) makeFolder(dir string) error {
	if err := os.Mkdir(h.path(dir), 0o700); err != nil {
		return err
	}
	h.made = append(h.made, dir)
	entries, _ := os.ReadDir(filepath.Join(h.real, dir))
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		real := filepath.Join(h.real, name)
		info, err := entry.Info()
		switch {
		case err != nil:
			continue
		case entry.Type() == fs.ModeSymlink:
			// The link itself may lie in a hidden folder.
			if target, broken := filepath.EvalSymlinks(real); broken == nil {
				err = os.Symlink(target, h.path(name))
			}
		case h.at(real) == writable && entry.IsDir() && h.isClosed(real):
			err = h.makeFolder(name)
		case h.at(real) == writable && info.Mode().IsRegular() && info.Size() <= maxCopied:
			err = h.copyIn(name, info)
		default:
			err = os.Symlink(real, h.path(name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *homeCopy) copyIn(name string, info fs.FileInfo) error {
	text, err := os.ReadFile(filepath.Join(h.real, name))
	if err != nil {
		return nil //nolint:nilerr // a run could not read it either
	} else if err := errors.Join(os.WriteFile(h.path(name), text, info.Mode().Perm()), os.Chtimes(h.path(name), time.Time{}, info.ModTime())); err != nil {
		return err
	}
	copied, err := os.Stat(h.path(name))
	if err == nil {
		h.copied[name] = copied.ModTime()
	}
	return err
}

// redirect points the variables that name the home folder, or one of XDG's in it, at the copy.
func (h *homeCopy) redirect(environ []string, home string) []string {
	for i, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if (name == "HOME" || strings.HasPrefix(name, "XDG_")) && within(filepath.Clean(value), filepath.Clean(home)) {
			environ[i] = name + "=" + h.path(strings.TrimPrefix(filepath.Clean(value), filepath.Clean(home)))
		}
	}
	return environ
}

// keepChanges gives the real home folder what a run has added or changed, where the policy would have let it.
func (h *homeCopy) keepChanges() error {
	room, err := os.OpenRoot(h.room)
	if err != nil {
		return err
	}
	defer room.Close()
	for _, dir := range h.made {
		entries, _ := fs.ReadDir(room.FS(), filepath.Join(homeName, dir))
		for _, entry := range entries {
			name := filepath.Join(dir, entry.Name())
			real := filepath.Join(h.real, name)
			was, copied := h.copied[name]
			info, gone := entry.Info()
			_, missing := os.Lstat(real)
			allowed := h.at(real) == writable || missing != nil && dir == "." && isUsers(name)
			if gone == nil && allowed && (copied && info.Mode().IsRegular() && !info.ModTime().Equal(was) || !copied && missing != nil) {
				err = errors.Join(err, copyOut(room, filepath.Join(homeName, name), real))
			}
		}
	}
	return err
}

// copyOut copies a file or a new folder. It writes through roots, since other runs are at work in the home folder.
func copyOut(room *os.Root, name, to string) error {
	parent, err := os.OpenRoot(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer parent.Close()
	return copyEntry(room, name, parent, filepath.Base(to))
}

func copyEntry(from *os.Root, name string, to *os.Root, base string) error {
	info, err := from.Lstat(name)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return copyFolder(from, name, to, base, info.Mode().Perm()|0o700)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := from.Readlink(name)
		if err != nil {
			return err
		}
		return to.Symlink(target, base)
	case !info.Mode().IsRegular():
		return nil
	}
	file, err := OpenFile(from, name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	pending, err := renameio.NewPendingFile(base, renameio.WithRoot(to), renameio.WithStaticPermissions(info.Mode().Perm()))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // nothing is left to clean after success
	if _, err := io.Copy(pending, file); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

func copyFolder(from *os.Root, name string, to *os.Root, base string, mode fs.FileMode) error {
	if err := to.Mkdir(base, mode); err != nil {
		return err
	}
	inner, err := to.OpenRoot(base)
	if err != nil {
		return err
	}
	defer inner.Close()
	entries, err := fs.ReadDir(from.FS(), name)
	for _, entry := range entries {
		err = errors.Join(err, copyEntry(from, filepath.Join(name, entry.Name()), inner, entry.Name()))
	}
	return err
}

// Package worktree finds the files that tools and hooks make in a run's source tree, and carries them to later runs.
//
// It recognises new files by their ctime. So nothing has to be listed beforehand, and a run's files can still be found
// after its agent has died.
package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Tree is a run's copy of its snapshot. Its other paths have slashes, and start at Root.
type Tree struct {
	Root string `json:"root"`
	// Unit is the grain's folder, and Work is Terraform's. Work is "" until init has shown where it is.
	Unit string `json:"unit,omitempty"`
	Work string `json:"work,omitempty"`
	// Copy is Terragrunt's copy of the module's source, in which Work lies. It is "" where there is none.
	Copy string `json:"copy,omitempty"`
}

// File is a file, a link or an empty folder.
type File struct {
	Path    string
	Size    int64
	Changed time.Time
}

// Mark returns a ctime, by the clock of dir's disk, that is later than all past changes and no later than any new one.
func Mark(dir string) (time.Time, error) {
	name := filepath.Join(dir, "mark")
	var first time.Time
	for ; ; time.Sleep(200 * time.Microsecond) {
		if err := os.WriteFile(name, []byte("."), 0o600); err != nil {
			return time.Time{}, err
		}
		file, err := stat(name)
		if first.IsZero() {
			first = file.Changed
		}
		if err != nil || !file.Changed.Equal(first) {
			return file.Changed, err
		}
	}
}

func stat(name string) (File, error) {
	var info unix.Stat_t
	if err := unix.Lstat(name, &info); err != nil {
		return File{}, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	changed := info.Ctim
	if info.Nlink > 1 && info.Mode&unix.S_IFMT == unix.S_IFREG && info.Mode&0o222 == 0 {
		// A link into Terragrunt's store changes whenever another run links to the same file.
		changed = info.Mtim
	}
	return File{Size: info.Size, Changed: time.Unix(changed.Unix())}, nil
}

// Scan lists the tree's files, except the tools' bookkeeping, which every run makes anew.
func (t Tree) Scan() (files []File, err error) {
	err = t.scan(".", &files)
	if err == nil && t.Copy != "" {
		err = t.scan(t.Copy, &files)
	}
	return files, err
}

func (t Tree) scan(name string, files *[]File) error {
	entries, err := os.ReadDir(filepath.Join(t.Root, name))
	if err == nil && len(entries) == 0 {
		err = t.add(name, files)
	}
	for _, entry := range entries {
		switch child := path.Join(name, entry.Name()); {
		case err != nil || t.isToolRecord(name, entry.Name()):
		case entry.IsDir():
			err = t.scan(child, files)
		case entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink:
			err = t.add(child, files)
		}
	}
	return skipUnreadable(err)
}

func (t Tree) add(name string, files *[]File) error {
	file, err := stat(filepath.Join(t.Root, name))
	if err == nil {
		file.Path = name
		*files = append(*files, file)
	}
	return skipUnreadable(err)
}

// skipUnreadable passes over what a background process has just removed, and what a container made as another user.
func skipUnreadable(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

func (t Tree) isToolRecord(dir, name string) bool {
	switch data := path.Join(t.Work, dataDir); {
	case name == dataDir:
		return dir != t.Work
	case dir == data:
		return name != "modules"
	case dir == t.Work && strings.Contains(name, ".tfstate"):
		return true
	case name == "modules.json":
		return dir == data+"/modules"
	}
	return name == ".git" || name == ".terraform.lock.hcl" || strings.HasPrefix(name, ".terragrunt-") && name != ".terragrunt-stack"
}

const dataDir = ".terraform"

// ComesWithInit is true of the files that a run has only once it is initialised: Terragrunt's copy, and Terraform's modules.
func (t Tree) ComesWithInit(file string) bool {
	return t.Copy != "" && strings.HasPrefix(file, t.Copy+"/") || strings.Contains("/"+file, "/"+dataDir+"/")
}

// Copied returns where Terragrunt copies a file of the unit's folder to, or "".
func (t Tree) Copied(file string) string {
	inUnit, within := strings.CutPrefix(file, t.Unit+"/")
	if t.Copy == "" || !within && t.Unit != "." || t.ComesWithInit(file) {
		return ""
	}
	return path.Join(t.Work, inUnit)
}

// Replace writes a file anew. From version 1.1 Terragrunt's files may be read-only hard links into its store, which
// the user's own Terragrunt shares: nothing may be written through one.
func Replace(name string, content []byte, mode fs.FileMode) error {
	if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(name, content, mode)
}

// Link makes name a symbolic link to target, in place of whatever is there.
func Link(target, name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	} else if err := os.RemoveAll(name); err != nil {
		return err
	}
	return os.Symlink(target, name)
}

package plan

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// notCarried matches what the tools make anew for an apply: state, configuration and their own records.
var notCarried = regexp.MustCompile(`\.tfstate($|\.)|\.(tf|tofu|auto\.tfvars)(\.json)?$|^\.terragrunt-|^\.terraform\.lock\.hcl$|^\.git$`)

// Tree is a run's copy of its snapshot.
type Tree struct {
	Root string
	// Copy is the slash path, under Root, of Terragrunt's copy of the module. It is "" where there is none.
	Copy string
}

// Listing tells whether files have changed since it was made.
type Listing map[string]stamp

type stamp struct {
	mode     fs.FileMode
	size     int64
	modified time.Time
}

// List notes every file that a plan could carry.
func (t Tree) List() (Listing, error) {
	listing := Listing{}
	err := t.list(".", listing)
	if err == nil && t.Copy != "" {
		err = t.list(t.Copy, listing)
	}
	return listing, err
}

func (t Tree) list(start string, listing Listing) error {
	return fs.WalkDir(os.DirFS(t.Root), start, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == start {
			return err
		}
		providers := path.Base(path.Dir(file)) == ".terraform" && strings.HasPrefix(entry.Name(), "providers")
		if providers || notCarried.MatchString(entry.Name()) {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			listing[file] = stamp{mode: fs.ModeDir}
		case info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0:
			listing[file] = stamp{info.Mode(), info.Size(), info.ModTime()}
		}
		return nil
	})
}

// Made lists the files that are new or changed since an earlier listing.
func (t Tree) Made(since Listing) ([]string, error) {
	now, err := t.List()
	var made []string
	for file, stamp := range now {
		if since[file] != stamp {
			made = append(made, file)
		}
	}
	slices.Sort(made)
	return made, err
}

// read returns a file's content, or a link's target.
func (t Tree) read(file string) (fs.FileMode, []byte, error) {
	file = filepath.Join(t.Root, file)
	info, err := os.Lstat(file)
	switch {
	case err != nil:
		return 0, nil, err
	case info.IsDir():
		return info.Mode(), nil, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(file)
		return info.Mode(), []byte(target), err
	}
	content, err := os.ReadFile(file)
	return info.Mode(), content, err
}

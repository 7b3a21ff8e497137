package gitmeta

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/torq-env/torq/grain/internal/gitrepo"
)

const (
	// noBranch is a name that git refuses, so that it fails when asked for the branch or the commit.
	noBranch = ".invalid"
	// ownFiles are what a run puts beside a module's files, and are no change to them.
	ownFiles = "*_torq_override.*\n"
)

// WriteRepository makes dir a repository that tells the facts. No path in it comes from a name in them.
func WriteRepository(dir string, f *Metadata, leftOut func(name string) bool) error {
	if f == nil {
		// A snapshot from before there were facts. Its teardown must get the answers that its apply got.
		f = &Metadata{Branch: "main"}
	}
	files := map[string][]byte{"HEAD": f.head(), "config": f.config(), "packed-refs": f.refs(), "info/exclude": []byte(ownFiles)}
	if len(f.Shallow) > 0 {
		files["shallow"] = []byte(strings.Join(f.Shallow, "\n") + "\n")
	}
	// `git describe` passes over a commit that is missing, but not one that is damaged.
	for _, commit := range f.Barred {
		files[path.Join("objects", commit[:2], commit[2:])] = nil
	}
	if f.Commit != "" {
		objects := map[plumbing.Hash]Object{emptyTree: {Type: plumbing.TreeObject}}
		for _, o := range f.Objects {
			objects[plumbing.ComputeHash(o.Type, o.Content)] = o
		}
		files["index"] = (&indexBuilder{dir: dir, leftOut: leftOut, objects: objects}).encode(f)
		if err := addPackFiles(files, objects); err != nil {
			return err
		}
	}
	// Mkdir fails if the disk takes one of the tree's names for .git.
	gitDir := filepath.Join(dir, ".git")
	err := os.Mkdir(gitDir, 0o755)
	if err == nil {
		err = errors.Join(os.Mkdir(filepath.Join(gitDir, "objects"), 0o755), os.Mkdir(filepath.Join(gitDir, "refs"), 0o755))
	}
	if err != nil {
		return err
	}
	for name, content := range files {
		name = filepath.Join(gitDir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, content, 0o644))
	}
	if err != nil || f.Commit == "" {
		return err
	}
	// Git trusts no size or time in an index that is older than the files, and reads them instead.
	return os.Chtimes(filepath.Join(gitDir, "index"), time.Time{}, time.Unix(1, 0))
}

func (f *Metadata) head() []byte {
	if f.Branch == "" && f.Commit != "" {
		return []byte(f.Commit + "\n")
	}
	return []byte("ref: " + gitrepo.BranchPrefix + cmp.Or(f.Branch, noBranch) + "\n")
}

var configEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (f *Metadata) config() []byte {
	text := []byte("[core]\n\trepositoryformatversion = 0\n\tbare = false\n")
	// The index has only the size and time of each file.
	text = append(text, "\tcheckStat = minimal\n\ttrustctime = false\n"...)
	if f.Abbrev != 0 {
		text = fmt.Appendf(text, "\tabbrev = %d\n", f.Abbrev)
	}
	// To look for renames even `git show -s` reads the files' contents, which are not among the objects.
	text = append(text, "[diff]\n\trenames = false\n"...)
	for _, name := range slices.Sorted(maps.Keys(f.Remotes)) {
		text = fmt.Appendf(text, "[remote \"%s\"]\n", name)
		for _, address := range f.Remotes[name] {
			text = fmt.Appendf(text, "\turl = \"%s\"\n", configEscapes.Replace(address))
		}
	}
	return text
}

func (f *Metadata) refs() (text []byte) {
	if f.Branch != "" && f.Commit != "" {
		text = fmt.Appendln(text, f.Commit, gitrepo.BranchPrefix+f.Branch)
	}
	for _, tree := range slices.Sorted(maps.Keys(f.Subtrees)) {
		text = fmt.Appendln(text, f.Subtrees[tree], "refs/replace/"+tree)
	}
	for _, name := range slices.Sorted(maps.Keys(f.Tags)) {
		text = fmt.Appendln(text, f.Tags[name], gitrepo.TagPrefix+name)
	}
	return text
}

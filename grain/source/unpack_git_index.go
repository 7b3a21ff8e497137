package source

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// maxIndex bounds the bytes of git's index, since a few trees that name each other can list paths without end.
const maxIndex = 64 << 20

// staging makes git's index of an unpacked tree.
type staging struct {
	dir     string
	held    Index
	objects map[plumbing.Hash]gitObject
	entries []*index.Entry
	size    int
}

// encode lists the commit's files, which git then compares with those on disk. Where they cannot all
// be listed it returns nothing, and git refuses to read an empty index.
func (s *staging) encode(f *gitFacts) []byte {
	var commit object.Commit
	if commit.Decode(s.objects[plumbing.NewHash(f.Commit)].encoded()) != nil {
		return nil
	}
	var encoded bytes.Buffer
	top := commit.TreeHash.String()
	if !s.addTree(plumbing.NewHash(cmp.Or(f.Subtrees[top], top)), "", false) ||
		index.NewEncoder(&encoded).Encode(&index.Index{Version: 3, Entries: s.entries}) != nil {
		return nil
	}
	return encoded.Bytes()
}

func (s *staging) addTree(hash plumbing.Hash, dir string, leftOut bool) bool {
	tree, ok := s.objects[hash]
	for _, child := range tree.entries() {
		const entrySize = 64
		name := dir + child.Name
		if s.size += entrySize + len(name); s.size > maxIndex || len(name) > maxPath || unsafeName(child.Name) || strings.Contains(child.Name, "/") {
			return false
		}
		if leftOut := leftOut || neverPacked(child.Name); child.Mode != filemode.Dir {
			s.addFile(name, child, leftOut || s.held.Outside(name))
		} else if !s.addTree(child.Hash, name+"/", leftOut) {
			return false
		}
	}
	return ok
}

func (s *staging) addFile(name string, child object.TreeEntry, leftOut bool) {
	// What a snapshot leaves out was not deleted.
	e := &index.Entry{Name: name, Hash: child.Hash, Mode: child.Mode, SkipWorktree: leftOut}
	s.entries = append(s.entries, e)
	onDisk := filepath.Join(s.dir, name)
	if info, err := os.Lstat(onDisk); err == nil {
		e.Size, e.ModifiedAt = uint32(info.Size()), info.ModTime()
	}
	// Git compares a file by its hash, but a link with the object itself.
	if child.Mode == filemode.Symlink {
		if target, err := os.Readlink(onDisk); err == nil {
			s.objects[plumbing.ComputeHash(plumbing.BlobObject, []byte(target))] = gitObject{plumbing.BlobObject, []byte(target)}
		}
	}
}

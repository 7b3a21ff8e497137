package gitmeta

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/torq-env/torq/grain/internal/filerules"
)

// maxIndex bounds the bytes of git's index, since a few trees that name each other can list paths without end.
const maxIndex = 64 << 20

// indexBuilder makes git's index of an unpacked tree.
type indexBuilder struct {
	dir     string
	leftOut func(name string) bool
	objects map[plumbing.Hash]gitObject
	entries []*index.Entry
	size    int
}

// encode lists the commit's files, which git then compares with those on disk. If they cannot all be listed it returns
// nil, since git refuses to read an empty index.
func (s *indexBuilder) encode(m *Metadata) []byte {
	var commit object.Commit
	if commit.Decode(s.objects[plumbing.NewHash(m.Commit)].encoded()) != nil {
		return nil
	}
	var encoded bytes.Buffer
	top := commit.TreeHash.String()
	if !s.addTree(plumbing.NewHash(cmp.Or(m.Subtrees[top], top)), "", false) ||
		index.NewEncoder(&encoded).Encode(&index.Index{Version: 3, Entries: s.entries}) != nil {
		return nil
	}
	return encoded.Bytes()
}

func (s *indexBuilder) addTree(hash plumbing.Hash, dir string, leftOut bool) bool {
	tree, ok := s.objects[hash]
	for _, child := range tree.entries() {
		const entrySize = 64
		name := dir + child.Name
		s.size += entrySize + len(name)
		if s.size > maxIndex || len(name) > filerules.MaxPath || filerules.UnsafeName(child.Name) {
			return false
		}
		if leftOut := leftOut || filerules.NeverPacked(child.Name); child.Mode != filemode.Dir {
			s.addFile(name, child, leftOut || s.leftOut(name))
		} else if !s.addTree(child.Hash, name+"/", leftOut) {
			return false
		}
	}
	return ok
}

func (s *indexBuilder) addFile(name string, child object.TreeEntry, leftOut bool) {
	// SkipWorktree keeps git from showing what the snapshot left out as deleted.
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

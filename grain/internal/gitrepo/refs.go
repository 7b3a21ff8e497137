package gitrepo

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// The prefixes of full ref names.
const (
	BranchPrefix = "refs/heads/"
	TagPrefix    = "refs/tags/"
)

type Refs struct {
	Hashes map[string]plumbing.Hash // by full name, with HEAD
	Head   string                   // the full name that HEAD stands for, if it is known
}

// Names returns the sorted names that have a prefix, without it.
func (l Refs) Names(prefix string) []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(l.Hashes)) {
		if short, ok := strings.CutPrefix(name, prefix); ok {
			names = append(names, short)
		}
	}
	return names
}

// Under returns what the refs with these prefixes point to.
func (l Refs) Under(prefixes ...string) []plumbing.Hash {
	var hashes []plumbing.Hash
	for _, prefix := range prefixes {
		for _, name := range l.Names(prefix) {
			hashes = append(hashes, l.Hashes[prefix+name])
		}
	}
	return hashes
}

// IsRefName reports whether git accepts a full ref name.
func IsRefName(name string) bool {
	return plumbing.ReferenceName(name).Validate() == nil && !HasControl(name)
}

// HasControl reports whether text holds a control character.
func HasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

// Refs resolves every ref.
func (s *Objects) Refs() (Refs, error) {
	list := Refs{Hashes: map[string]plumbing.Hash{}}
	refs, err := s.IterReferences()
	if err != nil {
		return list, s.Unreadable(err)
	}
	err = refs.ForEach(func(ref *plumbing.Reference) error {
		if ref.Name() == plumbing.HEAD {
			list.Head = ref.Target().String()
		}
		if resolved, err := storer.ResolveReference(s, ref.Name()); err == nil && !resolved.Hash().IsZero() {
			list.Hashes[ref.Name().String()] = resolved.Hash()
		}
		return nil
	})
	return list, s.Unreadable(err)
}

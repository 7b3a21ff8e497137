package gitrepo

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	BranchPrefix = "refs/heads/"
	TagPrefix    = "refs/tags/"
)

var (
	ErrSHA256 = errors.New("the repository names its objects by SHA-256, which torq cannot read; use a SHA-1 repository")
)

// Refs is what a repository offers.
type Refs struct {
	Hashes map[string]plumbing.Hash // by full name, with HEAD
	Head   string                   // the full name that HEAD stands for, if it is known
}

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

func IsRefName(name string) bool {
	return plumbing.ReferenceName(name).Validate() == nil && !HasControl(name)
}

func HasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

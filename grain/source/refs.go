package source

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

var (
	errEmpty  = errors.New("the repository is empty; push a commit to it")
	errSHA256 = errors.New("the repository names its objects by SHA-256, which torq cannot read; use a SHA-1 repository")
)

// refList is what a repository offers.
type refList struct {
	hashes map[string]plumbing.Hash // by full name, with HEAD
	head   string                   // the full name that HEAD stands for, if it is known
}

// resolve returns what a branch or tag points to, which may be a tag object, and the branch's name.
func (l refList) resolve(ref Ref) (hash plumbing.Hash, branch string, err error) {
	if ref.Tag != "" {
		if hash, ok := l.hashes[tagPrefix+strings.TrimPrefix(ref.Tag, tagPrefix)]; ok {
			return hash, "", nil
		}
		return hash, "", fmt.Errorf("no tag %.200q; %s", ref.Tag, l.offer(tagPrefix))
	}
	if ref.Branch == "" || ref.Branch == "HEAD" {
		return l.defaultBranch()
	}
	for _, name := range []string{branchPrefix + ref.Branch, tagPrefix + ref.Branch, ref.Branch} {
		if hash, ok := l.hashes[name]; ok {
			if branch, ok := strings.CutPrefix(name, branchPrefix); ok {
				return hash, branch, nil
			}
			return hash, "", nil
		}
	}
	return hash, "", fmt.Errorf("no branch %.200q; %s", ref.Branch, l.offer(branchPrefix))
}

func (l refList) defaultBranch() (plumbing.Hash, string, error) {
	if hash, ok := l.hashes[l.head]; ok {
		return hash, strings.TrimPrefix(l.head, branchPrefix), nil
	}
	branches := l.names(branchPrefix)
	head, hasHead := l.hashes["HEAD"]
	if hasHead {
		branches = slices.DeleteFunc(branches, func(name string) bool { return l.hashes[branchPrefix+name] != head })
	}
	switch {
	case len(branches) == 1:
		// As when main was pushed to a repository that was made with master in mind.
		return l.hashes[branchPrefix+branches[0]], branches[0], nil
	case hasHead:
		return head, "", nil
	}
	return head, "", fmt.Errorf("the repository has no default branch, so name one; %s", l.offer(branchPrefix))
}

func (l refList) names(prefix string) []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(l.hashes)) {
		if short, ok := strings.CutPrefix(name, prefix); ok {
			names = append(names, short)
		}
	}
	return names
}

// under returns what the refs with these prefixes point to.
func (l refList) under(prefixes ...string) []plumbing.Hash {
	var hashes []plumbing.Hash
	for _, prefix := range prefixes {
		for _, name := range l.names(prefix) {
			hashes = append(hashes, l.hashes[prefix+name])
		}
	}
	return hashes
}

func (l refList) offer(prefix string) string {
	if names := l.names(prefix); len(names) > 0 {
		return "it has: " + someOf(names)
	}
	return "it has none"
}

func someOf(names []string) string {
	const shown = 12
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

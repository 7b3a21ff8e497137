package gitmirror

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/torq-env/torq/grain/internal/gitrepo"
	"github.com/torq-env/torq/grain/internal/shortlist"
)

// resolve returns what a branch or tag points to, which may be a tag object, and the branch's name.
func resolve(l gitrepo.Refs, ref Ref) (hash plumbing.Hash, branch string, err error) {
	if ref.Tag != "" {
		if hash, ok := l.Hashes[gitrepo.TagPrefix+strings.TrimPrefix(ref.Tag, gitrepo.TagPrefix)]; ok {
			return hash, "", nil
		}
		return hash, "", fmt.Errorf("no tag %.200q; %s", ref.Tag, offer(l, gitrepo.TagPrefix))
	}
	if ref.Branch == "" || ref.Branch == "HEAD" {
		return defaultBranch(l)
	}
	for _, name := range []string{gitrepo.BranchPrefix + ref.Branch, gitrepo.TagPrefix + ref.Branch, ref.Branch} {
		if hash, ok := l.Hashes[name]; ok {
			if branch, ok := strings.CutPrefix(name, gitrepo.BranchPrefix); ok {
				return hash, branch, nil
			}
			return hash, "", nil
		}
	}
	return hash, "", fmt.Errorf("no branch %.200q; %s", ref.Branch, offer(l, gitrepo.BranchPrefix))
}

func defaultBranch(l gitrepo.Refs) (plumbing.Hash, string, error) {
	if hash, ok := l.Hashes[l.Head]; ok {
		return hash, strings.TrimPrefix(l.Head, gitrepo.BranchPrefix), nil
	}
	branches := l.Names(gitrepo.BranchPrefix)
	head, hasHead := l.Hashes["HEAD"]
	if hasHead {
		branches = slices.DeleteFunc(branches, func(name string) bool { return l.Hashes[gitrepo.BranchPrefix+name] != head })
	}
	switch {
	case len(branches) == 1:
		// As when main was pushed to a repository that was made with master in mind.
		return l.Hashes[gitrepo.BranchPrefix+branches[0]], branches[0], nil
	case hasHead:
		return head, "", nil
	}
	return head, "", fmt.Errorf("the repository has no default branch, so name one; %s", offer(l, gitrepo.BranchPrefix))
}

func offer(l gitrepo.Refs, prefix string) string {
	if names := l.Names(prefix); len(names) > 0 {
		return "it has: " + shortlist.Of(names)
	}
	return "it has none"
}

package gitmirror

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/torq-env/torq/grain/internal/gitrepo"
	"github.com/torq-env/torq/grain/shortlist"
)

// resolve returns what a branch or tag points to, which may be a tag object, and the branch's name.
func resolve(refs gitrepo.Refs, ref Ref) (hash plumbing.Hash, branch string, err error) {
	if ref.Tag != "" {
		if hash, ok := refs.Hashes[gitrepo.TagPrefix+strings.TrimPrefix(ref.Tag, gitrepo.TagPrefix)]; ok {
			return hash, "", nil
		}
		return hash, "", fmt.Errorf("no tag %.200q; %s", ref.Tag, listRefs(refs, gitrepo.TagPrefix))
	}
	if ref.Branch == "" || ref.Branch == "HEAD" {
		return defaultBranch(refs)
	}
	for _, name := range []string{gitrepo.BranchPrefix + ref.Branch, gitrepo.TagPrefix + ref.Branch, ref.Branch} {
		if hash, ok := refs.Hashes[name]; ok {
			if branch, ok := strings.CutPrefix(name, gitrepo.BranchPrefix); ok {
				return hash, branch, nil
			}
			return hash, "", nil
		}
	}
	return hash, "", fmt.Errorf("no branch %.200q; %s", ref.Branch, listRefs(refs, gitrepo.BranchPrefix))
}

func defaultBranch(refs gitrepo.Refs) (plumbing.Hash, string, error) {
	if hash, ok := refs.Hashes[refs.Head]; ok {
		return hash, strings.TrimPrefix(refs.Head, gitrepo.BranchPrefix), nil
	}
	branches := refs.Names(gitrepo.BranchPrefix)
	head, hasHead := refs.Hashes["HEAD"]
	if hasHead {
		branches = slices.DeleteFunc(branches, func(name string) bool { return refs.Hashes[gitrepo.BranchPrefix+name] != head })
	}
	switch {
	case len(branches) == 1:
		// This happens when main is pushed to a repository whose HEAD names master.
		return refs.Hashes[gitrepo.BranchPrefix+branches[0]], branches[0], nil
	case hasHead:
		return head, "", nil
	}
	return head, "", fmt.Errorf("the repository has no default branch, so name one; %s", listRefs(refs, gitrepo.BranchPrefix))
}

func listRefs(refs gitrepo.Refs, prefix string) string {
	if names := refs.Names(prefix); len(names) > 0 {
		return "it has: " + shortlist.Of(names)
	}
	return "it has none"
}

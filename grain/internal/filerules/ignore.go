package filerules

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/internal/gitrepo"
)

// Ignore is what git knows about one path of a walk.
type Ignore struct {
	repo     *gitrepo.Worktree // nil outside a git repository
	path     []string          // from the repository's root, or from the tree's if there is none
	patterns []pattern         // weakest first
	ignored  bool              // a pattern matches this path, or a folder above it
}

// IgnoreAbove returns the rules that reach dir from outside it.
func IgnoreAbove(dir string) (Ignore, error) {
	top, ok := gitrepo.FindRoot(dir)
	if !ok {
		return Ignore{patterns: userPatterns("")}, nil
	}
	var rules Ignore
	for at := top; at != dir; {
		var err error
		if rules, err = rules.Load(at); err != nil {
			return Ignore{}, err
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(dir[len(at):], "/"), "/")
		rules, at = rules.Descend(name, true), filepath.Join(at, name)
	}
	if rules.ignored {
		// The outer repository disowns this tree, so its patterns, often just "*", say nothing of it.
		rules.ignored, rules.patterns = false, nil
		for _, p := range userPatterns("") {
			p.depth = len(rules.path)
			rules.patterns = append(rules.patterns, p)
		}
	}
	return rules, nil
}

// Load adds the rules that the folder at r's path sets for what it holds. A repository within
// another, such as a submodule, starts afresh.
func (r Ignore) Load(dir string) (Ignore, error) {
	if repo, ok := gitrepo.OpenWorktree(dir); ok {
		r = Ignore{repo: repo, patterns: repoPatterns(repo)}
	}
	name := filepath.Join(dir, ".gitignore")
	info, err := os.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return r, nil
	}
	text, err := os.ReadFile(name)
	if err != nil {
		return r, err
	}
	r.patterns = slices.Concat(r.patterns, parsePatterns(string(text), len(r.path)))
	return r, nil
}

// Descend returns the rules for name, which lies in the folder at r's path.
func (r Ignore) Descend(name string, isDir bool) Ignore {
	r.path = append(slices.Clip(r.path), name)
	if r.ignored {
		return r
	}
	for _, p := range slices.Backward(r.patterns) {
		if p.matches(r.path, isDir) {
			r.ignored = !p.negated
			break
		}
	}
	return r
}

// Keeps reports whether r's path belongs in a snapshot: no pattern drops what git tracks.
func (r Ignore) Keeps(ctx context.Context) (bool, error) {
	if !r.ignored || r.repo == nil {
		return !r.ignored, nil
	}
	return r.repo.Tracks(ctx, strings.Join(r.path, "/"))
}

// repoPatterns returns the rules that are weaker than any .gitignore.
func repoPatterns(r *gitrepo.Worktree) []pattern {
	own := parsePatterns(gitrepo.ReadOptional(filepath.Join(r.CommonDir, "info", "exclude")), 0)
	return append(userPatterns(filepath.Join(r.CommonDir, "config")), own...)
}

// userPatterns returns the user's global excludes, which repoConfig, if given, may redirect.
func userPatterns(repoConfig string) []pattern {
	excludes := gitrepo.ExpandHome(gitrepo.CoreSetting(repoConfig, "excludesFile", filepath.Join(gitrepo.ConfigHome(), "git", "ignore")))
	return parsePatterns(gitrepo.ReadOptional(excludes), 0)
}

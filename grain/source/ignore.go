package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ignoreRules is what git knows about one path of a walk.
type ignoreRules struct {
	repo     *repository // nil outside a git repository
	path     []string    // from the repository's root, or from the tree's if there is none
	patterns []pattern   // weakest first
	ignored  bool        // a pattern matches this path, or a folder above it
}

// rulesAbove returns the rules that reach dir from outside it.
func rulesAbove(dir string) (ignoreRules, error) {
	top, ok := nearest(dir, isGitRoot)
	if !ok {
		return ignoreRules{patterns: userPatterns("")}, nil
	}
	var rules ignoreRules
	for at := top; at != dir; {
		var err error
		if rules, err = rules.load(at); err != nil {
			return ignoreRules{}, err
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(dir[len(at):], "/"), "/")
		rules, at = rules.descend(name, true), filepath.Join(at, name)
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

// load adds the rules that the folder at r's path sets for what it holds. A repository within
// another, such as a submodule, starts afresh.
func (r ignoreRules) load(dir string) (ignoreRules, error) {
	if repo, ok := openRepository(dir); ok {
		r = ignoreRules{repo: repo, patterns: repo.patterns()}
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

// descend returns the rules for name, which lies in the folder at r's path.
func (r ignoreRules) descend(name string, isDir bool) ignoreRules {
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

// keeps reports whether r's path belongs in a snapshot: no pattern drops what git tracks.
func (r ignoreRules) keeps(ctx context.Context) (bool, error) {
	if !r.ignored || r.repo == nil {
		return !r.ignored, nil
	}
	return r.repo.tracks(ctx, strings.Join(r.path, "/"))
}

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

// Ignore holds the ignore rules for one path, during a walk of a working tree.
type Ignore struct {
	repo     *gitrepo.Worktree // nil outside a git repository
	path     []string          // from the repository's root, or from the tree's if there is none
	patterns []pattern         // weakest first
	ignored  bool              // a pattern matches this path, or a folder above it
	disabled bool
}

// Finder returns the rules with which a walk of dir starts.
type Finder func(dir string) (Ignore, error)

// IgnoreNothing keeps everything but .git.
func IgnoreNothing(string) (Ignore, error) { return Ignore{disabled: true}, nil }

// IgnoreAbove returns the rules that apply to dir from outside it.
func IgnoreAbove(dir string) (Ignore, error) {
	repo, ok := gitrepo.FindWorktree(dir)
	if !ok {
		return Ignore{patterns: parsePatterns(gitrepo.Config{}.GlobalExcludes(), 0)}, nil
	}
	var rules Ignore
	for at := repo.Root; at != dir; {
		var err error
		if rules, err = rules.Load(at); err != nil {
			return Ignore{}, err
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(dir[len(at):], "/"), "/")
		rules, at = rules.Descend(name, true), filepath.Join(at, name)
	}
	if rules.ignored {
		// The outer repository ignores this whole tree, often with "*", so its patterns are not meant for it.
		rules.ignored, rules.patterns = false, parsePatterns(gitrepo.Config{}.GlobalExcludes(), len(rules.path))
	}
	return rules, nil
}

// Load adds the rules of dir, which is the folder at r's path. A nested repository starts with its own alone.
func (r Ignore) Load(dir string) (Ignore, error) {
	if r.disabled {
		return r, nil
	}
	if repo, ok := gitrepo.OpenWorktree(dir); ok {
		global, own := repo.Config().GlobalExcludes(), repo.Excludes()
		r = Ignore{repo: repo, patterns: append(parsePatterns(global, 0), parsePatterns(own, 0)...)}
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

// Keeps reports whether the path that Descend has reached belongs in a snapshot. No pattern drops what git tracks.
func (r Ignore) Keeps(ctx context.Context) (bool, error) {
	switch name := r.path[len(r.path)-1]; {
	case r.disabled:
		return !isGitName(name), nil
	case NeverPacked(name):
		return false, nil
	case r.ignored && r.repo != nil:
		return r.repo.Tracks(ctx, strings.Join(r.path, "/"))
	}
	return !r.ignored, nil
}

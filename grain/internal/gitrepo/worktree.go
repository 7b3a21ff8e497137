package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// Worktree is a git working tree.
type Worktree struct {
	Root      string
	gitDir    string
	commonDir string          // differs from gitDir in a linked worktree
	tracked   map[string]bool // files and their folders; nil until needed
}

// IsRoot reports whether dir is the top of a working tree.
func IsRoot(dir string) bool {
	_, ok := OpenWorktree(dir)
	return ok
}

// OpenWorktree reports false unless dir is the top of a working tree.
func OpenWorktree(dir string) (*Worktree, bool) {
	gitDir := filepath.Join(dir, ".git")
	info, err := os.Stat(gitDir)
	if err != nil {
		return nil, false
	}
	if info.Mode().IsRegular() {
		gitDir = relativeTo(dir, strings.TrimSpace(strings.TrimPrefix(ReadOptional(gitDir), "gitdir:")))
	}
	common := strings.TrimSpace(ReadOptional(filepath.Join(gitDir, "commondir")))
	return &Worktree{Root: dir, gitDir: gitDir, commonDir: relativeTo(gitDir, common)}, true
}

// Config reads the repository's own configuration.
func (r *Worktree) Config() Config { return readConfig(filepath.Join(r.commonDir, "config"), 0) }

// Excludes returns the content of the repository's info/exclude.
func (r *Worktree) Excludes() string {
	return ReadOptional(filepath.Join(r.commonDir, "info", "exclude"))
}

// Tracks reports whether git's index has the file, or any file in the folder, at a slash path.
func (r *Worktree) Tracks(ctx context.Context, name string) (bool, error) {
	if r.tracked == nil {
		files, err := r.trackedFiles(ctx)
		if err != nil {
			return false, fmt.Errorf("list the files that git tracks in %s: %w; see whether `git status` works there", r.Root, err)
		}
		r.tracked = map[string]bool{".": true, "/": true}
		for _, file := range files {
			for file = path.Clean(file); !r.tracked[file]; file = path.Dir(file) {
				r.tracked[file] = true
			}
		}
	}
	return r.tracked[name], nil
}

func (r *Worktree) trackedFiles(ctx context.Context) (files []string, err error) {
	f, err := os.Open(filepath.Join(r.gitDir, "index"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var decoded index.Index
	if err := index.NewDecoder(f).Decode(&decoded); err != nil {
		// go-git cannot read a split, sparse or SHA-256 index, but whoever has one has git.
		git := exec.CommandContext(ctx, "git", "--git-dir", r.gitDir, "-c", "core.fsmonitor=", "ls-files", "-z")
		git.Dir = r.Root
		git.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
			return strings.HasPrefix(v, "GIT_") || strings.HasPrefix(v, "TORQ_")
		})
		out, gitErr := git.Output()
		if gitErr != nil {
			return nil, fmt.Errorf("read the index: %w, and run git: %w", err, gitErr)
		}
		return strings.Split(string(out), "\x00"), nil
	}
	for _, e := range decoded.Entries {
		files = append(files, e.Name)
	}
	return files, nil
}

// FindWorktree returns the working tree that dir is in.
func FindWorktree(dir string) (*Worktree, bool) {
	for ; ; dir = filepath.Dir(dir) {
		if repo, ok := OpenWorktree(dir); ok || dir == filepath.Dir(dir) {
			return repo, ok
		}
	}
}

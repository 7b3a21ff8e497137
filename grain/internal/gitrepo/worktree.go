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

// Worktree is a git working tree, read for its excludes and for what it tracks.
type Worktree struct {
	root      string
	gitDir    string
	CommonDir string          // differs from gitDir in a linked worktree
	tracked   map[string]bool // files and their folders; nil until needed
}

func IsRoot(dir string) bool {
	_, ok := OpenWorktree(dir)
	return ok
}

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
	return &Worktree{root: dir, gitDir: gitDir, CommonDir: relativeTo(gitDir, common)}, true
}

func (r *Worktree) Tracks(ctx context.Context, name string) (bool, error) {
	if r.tracked == nil {
		files, err := r.trackedFiles(ctx)
		if err != nil {
			return false, fmt.Errorf("list the files that git tracks in %s: %w; see whether `git status` works there", r.root, err)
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

func (r *Worktree) trackedFiles(ctx context.Context) ([]string, error) {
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
		// go-git reads no split, sparse or SHA-256 index. Whoever has one has git.
		git := exec.CommandContext(ctx, "git", "--git-dir", r.gitDir, "-c", "core.fsmonitor=", "ls-files", "-z")
		git.Dir = r.root
		git.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
			return strings.HasPrefix(v, "GIT_") || strings.HasPrefix(v, "TORQ_")
		})
		out, gitErr := git.Output()
		if gitErr != nil {
			return nil, fmt.Errorf("read the index: %w, and run git: %w", err, gitErr)
		}
		return strings.Split(string(out), "\x00"), nil
	}
	files := make([]string, len(decoded.Entries))
	for i, e := range decoded.Entries {
		files[i] = e.Name
	}
	return files, nil
}

// FindRoot returns the top of the working tree that dir is in.
func FindRoot(dir string) (string, bool) { return Nearest(dir, IsRoot) }

// Nearest returns the first of dir and the folders above it that is wanted.
func Nearest(dir string, wanted func(string) bool) (string, bool) {
	for !wanted(dir) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
	return dir, true
}

// Package samples embeds a blueprint repository that runs with no cloud account.
package samples

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Files is the repository's tree. The samples in aws and kubernetes need an account or a cluster, and are left out.
//
//go:embed app blueprints icons live modules scripts site site/_common root.hcl
var Files embed.FS

// WriteRepository makes dir a git repository of Files. One that is there already stays as it is, with any commits
// that its owner has added.
func WriteRepository(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), ".samples-")
	if err != nil {
		return fmt.Errorf("write the samples: %w", err)
	}
	defer os.RemoveAll(draft)
	if err := commitFiles(draft); err != nil {
		return fmt.Errorf("write the samples: %w", err)
	}
	// Another writer may have come first.
	if err := os.Rename(draft, dir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func commitFiles(dir string) error {
	if err := os.CopyFS(dir, Files); err != nil {
		return err
	}
	repository, err := git.PlainInitWithOptions(dir, &git.PlainInitOptions{InitOptions: git.InitOptions{DefaultBranch: plumbing.Main}})
	if err != nil {
		return err
	}
	tree, err := repository.Worktree()
	if err != nil {
		return err
	}
	if err := tree.AddWithOptions(&git.AddOptions{All: true}); err != nil {
		return err
	}
	_, err = tree.Commit("Add torq's samples", &git.CommitOptions{Author: &object.Signature{Name: "torq", Email: "torq@localhost", When: time.Now()}})
	return err
}

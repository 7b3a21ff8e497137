package gitmirror

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/torq-env/torq/grain/internal/gitrepo"
)

// fetchLocal copies a commit from a repository on disk, without its history, which a shallow clone lacks.
func (s *store) fetchLocal(ctx context.Context, dir string, ref Ref, withTags bool) (Commit, error) {
	local, err := gitrepo.OpenLocal(dir)
	if err != nil {
		return Commit{}, err
	}
	defer local.Close()
	refs, err := local.Refs()
	if err != nil {
		return Commit{}, err
	} else if len(refs.Hashes) == 0 {
		return Commit{}, errors.New("the repository is empty; make a commit in it")
	}
	var hash plumbing.Hash
	var branch string
	if ref.Commit != "" {
		hash, err = local.FindCommit(ref.Commit)
	} else if hash, branch, err = resolve(refs, ref); err == nil {
		hash, err = local.Peel(hash)
	}
	if err == nil {
		err = s.copyCommit(ctx, local, hash)
	}
	if err == nil && withTags {
		err = s.saveTags(refs)
	}
	return Commit{Hash: hash.String(), Branch: branch}, err
}

func (s *store) copyCommit(ctx context.Context, from *gitrepo.Objects, hash plumbing.Hash) error {
	var missing []plumbing.Hash
	seen := map[plumbing.Hash]bool{}
	var visit func(hash plumbing.Hash, isTree bool) error
	visit = func(hash plumbing.Hash, isTree bool) error {
		if seen[hash] {
			return nil
		}
		seen[hash] = true
		if present, err := s.Has(hash); present || err != nil {
			return err
		}
		missing = append(missing, hash)
		if !isTree {
			return ctx.Err()
		}
		listed, err := object.GetTree(from, hash)
		if err != nil {
			return from.Unreadable(err)
		}
		for _, child := range listed.Entries {
			if child.Mode == filemode.Submodule {
				continue
			}
			if err := visit(child.Hash, child.Mode == filemode.Dir); err != nil {
				return err
			}
		}
		return nil
	}
	commit, err := object.GetCommit(from, hash)
	if err != nil {
		return from.Unreadable(err)
	}
	if err := visit(hash, false); err != nil {
		return err
	}
	if err := visit(commit.TreeHash, true); err != nil || len(missing) == 0 {
		return err
	}
	return s.addPack(func(w io.Writer) error {
		if _, err := packfile.NewEncoder(w, from, false).Encode(missing, 0); err != nil {
			return fmt.Errorf("copy commit %.12s: %w", hash, from.Unreadable(err))
		}
		return nil
	})
}

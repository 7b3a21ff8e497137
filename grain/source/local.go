package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

var (
	errLocalObjects = errors.New("cannot read the repository, which may be a partial clone or need `git fsck`")

	usesSHA256   = regexp.MustCompile(`(?im)^\s*objectformat\s*=\s*sha256`)
	usesReftable = regexp.MustCompile(`(?im)^\s*refstorage\s*=\s*reftable`)
)

// fetchLocal reads a repository's files, and so needs no git and runs nothing that its
// configuration names. It copies the commit without its history, which a shallow clone lacks.
func (s *objectStore) fetchLocal(ctx context.Context, dir string, ref Ref, withTags bool) (Commit, error) {
	local, err := openLocal(dir)
	if err != nil {
		return Commit{}, err
	}
	defer local.Close()
	refs, err := local.readRefs()
	if err != nil {
		return Commit{}, err
	} else if len(refs.hashes) == 0 {
		return Commit{}, errors.New("the repository is empty; make a commit in it")
	}
	var hash plumbing.Hash
	var branch string
	if ref.Commit != "" {
		hash, err = local.findCommit(ref.Commit)
	} else if hash, branch, err = refs.resolve(ref); err == nil {
		hash, err = local.peel(hash)
	}
	if err == nil {
		err = s.copyCommit(ctx, local, hash)
	}
	if err == nil && withTags {
		err = s.saveTags(refs)
	}
	return Commit{Hash: hash.String(), Branch: branch}, err
}

func openLocal(dir string) (*objectStore, error) {
	repo, ok := openRepository(dir)
	for _, bare := range []string{dir, dir + ".git"} {
		if _, err := os.Stat(filepath.Join(bare, "objects")); err == nil && !ok && readOptional(filepath.Join(bare, "HEAD")) != "" {
			repo, ok = &repository{gitDir: bare, commonDir: bare}, true
		}
	}
	if !ok {
		if _, err := os.ReadDir(dir); errors.Is(err, fs.ErrNotExist) {
			return nil, errors.New("the server's machine has no such folder; check the path")
		} else if errors.Is(err, fs.ErrPermission) {
			return nil, errors.New("the server may not read the folder; change its permissions")
		}
		return nil, errors.New("the folder is not a git repository; give the repository's top folder, or run `git init` there and commit")
	}
	switch settings := readOptional(filepath.Join(repo.commonDir, "config")); {
	case usesSHA256.MatchString(settings):
		return nil, errSHA256
	case usesReftable.MatchString(settings):
		return nil, errors.New("the repository keeps its refs in a reftable, which torq cannot read; run `git refs migrate --ref-format=files` there")
	}
	return newObjectStore(dotgit.NewRepositoryFilesystem(osfs.New(repo.gitDir), osfs.New(repo.commonDir)), errLocalObjects), nil
}

func (s *objectStore) readRefs() (refList, error) {
	list := refList{hashes: map[string]plumbing.Hash{}}
	refs, err := s.IterReferences()
	if err != nil {
		return list, s.fault(err)
	}
	err = refs.ForEach(func(ref *plumbing.Reference) error {
		if ref.Name() == plumbing.HEAD {
			list.head = ref.Target().String()
		}
		if resolved, err := storer.ResolveReference(s, ref.Name()); err == nil && !resolved.Hash().IsZero() {
			list.hashes[ref.Name().String()] = resolved.Hash()
		}
		return nil
	})
	return list, s.fault(err)
}

func (s *objectStore) copyCommit(ctx context.Context, from *objectStore, hash plumbing.Hash) error {
	var lacking []plumbing.Hash
	seen := map[plumbing.Hash]bool{}
	var visit func(hash plumbing.Hash, isTree bool) error
	visit = func(hash plumbing.Hash, isTree bool) error {
		if seen[hash] {
			return nil
		}
		seen[hash] = true
		if present, err := s.has(hash); present || err != nil {
			return err
		}
		if lacking = append(lacking, hash); !isTree {
			return ctx.Err()
		}
		listed, err := object.GetTree(from, hash)
		if err != nil {
			return from.fault(err)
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
		return from.fault(err)
	}
	if err := errors.Join(visit(hash, false), visit(commit.TreeHash, true)); err != nil || len(lacking) == 0 {
		return err
	}
	return s.addPack(func(w io.Writer) error {
		if _, err := packfile.NewEncoder(w, from, false).Encode(lacking, 0); err != nil {
			return fmt.Errorf("copy commit %.12s: %w", hash, from.fault(err))
		}
		return nil
	})
}

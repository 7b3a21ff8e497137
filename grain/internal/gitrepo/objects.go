// Package gitrepo reads a git repository on disk: its objects, refs, configuration and tracked files. It never runs a
// command that a repository's configuration names.
package gitrepo

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/bits"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

var (
	// ErrDamaged marks a mirror that cannot be read, and should be made afresh.
	ErrDamaged = errors.New("cannot read git's objects")
	// ErrNoCommit marks a name or hash that leads to no commit.
	ErrNoCommit = errors.New("no commit")
	// ErrSHA256 refuses a repository that go-git cannot read.
	ErrSHA256 = errors.New("the repository names its objects by SHA-256, which torq cannot read; use a SHA-1 repository")

	errLocalObjects = errors.New("cannot read the repository, which may be a partial clone or need `git fsck`")
	usesSHA256      = regexp.MustCompile(`(?im)^\s*objectformat\s*=\s*sha256`)
	usesReftable    = regexp.MustCompile(`(?im)^\s*refstorage\s*=\s*reftable`)
)

// Objects reads the objects of one repository. It is not safe for concurrent use.
type Objects struct {
	*filesystem.Storage
	unreadable error
}

// NewObjects opens a .git folder. Failures to read it wrap the error unreadable.
func NewObjects(gitDir billy.Filesystem, unreadable error) *Objects {
	options := filesystem.Options{MaxOpenDescriptors: 32, LargeObjectThreshold: 16 << 20, AlternatesFS: osfs.New("/")}
	storage := filesystem.NewStorageWithOptions(gitDir, cache.NewObjectLRU(32*cache.MiByte), options)
	return &Objects{storage, unreadable}
}

// Unreadable marks err, unless it is nil, as a failure to read the repository.
func (s *Objects) Unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", s.unreadable, err)
}

// Has reports whether the repository itself holds an object.
func (s *Objects) Has(hash plumbing.Hash) (bool, error) {
	err := s.HasEncodedObject(hash)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return false, nil
	}
	return err == nil, s.Unreadable(err)
}

// Peel follows tags, and tags of tags, to a commit.
func (s *Objects) Peel(hash plumbing.Hash) (plumbing.Hash, error) {
	for {
		found, err := object.GetObject(s, hash)
		if err != nil {
			return plumbing.ZeroHash, s.Unreadable(err)
		}
		switch found := found.(type) {
		case *object.Commit:
			return hash, nil
		case *object.Tag:
			hash = found.Target
		default:
			return plumbing.ZeroHash, fmt.Errorf("%w: the name is that of a %s", ErrNoCommit, found.Type())
		}
	}
}

// FindCommit returns the one commit whose hash, or whose tag's hash, starts with digits.
func (s *Objects) FindCommit(digits string) (plumbing.Hash, error) {
	candidates, err := s.hashesStartingWith(digits)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	var commits []plumbing.Hash
	for _, candidate := range candidates {
		commit, err := s.Peel(candidate)
		if err != nil && !errors.Is(err, ErrNoCommit) {
			return plumbing.ZeroHash, err
		}
		if err == nil && !slices.Contains(commits, commit) {
			commits = append(commits, commit)
		}
	}
	switch len(commits) {
	case 0:
		return plumbing.ZeroHash, fmt.Errorf("%w %s; check the hash, and that a branch or tag of the repository leads to it", ErrNoCommit, digits)
	case 1:
		return commits[0], nil
	}
	return plumbing.ZeroHash, fmt.Errorf("%d commits start with %s; give more of the hash", len(commits), digits)
}

func (s *Objects) hashesStartingWith(digits string) ([]plumbing.Hash, error) {
	if plumbing.IsHash(digits) {
		hash := plumbing.NewHash(digits)
		// Unlike Has, this looks in a local repository's alternates.
		if _, err := s.EncodedObject(plumbing.AnyObject, hash); errors.Is(err, plumbing.ErrObjectNotFound) {
			return nil, nil
		} else if err != nil {
			return nil, s.Unreadable(err)
		}
		return []plumbing.Hash{hash}, nil
	}
	prefix, err := hex.DecodeString(digits[:len(digits)&^1])
	if err != nil {
		return nil, err
	}
	hashes, err := s.HashesWithPrefix(prefix)
	return slices.DeleteFunc(hashes, func(h plumbing.Hash) bool { return !strings.HasPrefix(h.String(), digits) }), s.Unreadable(err)
}

// Content reads an object to its end.
func (s *Objects) Content(blob plumbing.EncodedObject) ([]byte, error) {
	r, err := blob.Reader()
	if err != nil {
		return nil, s.Unreadable(err)
	}
	defer r.Close()
	// One byte more, so that the reader reaches its checksum.
	content := make([]byte, blob.Size()+1)
	n, err := io.ReadFull(r, content)
	if int64(n) != blob.Size() || !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) {
		return nil, s.Unreadable(errors.Join(errors.New("a file is not whole"), err))
	}
	return content[:n], nil
}

// OpenLocal opens a user's repository, bare or not.
func OpenLocal(dir string) (*Objects, error) {
	repo, ok := OpenWorktree(dir)
	for _, bare := range []string{dir, dir + ".git"} {
		if _, err := os.Stat(filepath.Join(bare, "objects")); err == nil && !ok && ReadOptional(filepath.Join(bare, "HEAD")) != "" {
			repo, ok = &Worktree{gitDir: bare, commonDir: bare}, true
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
	switch settings := ReadOptional(filepath.Join(repo.commonDir, "config")); {
	case usesSHA256.MatchString(settings):
		return nil, ErrSHA256
	case usesReftable.MatchString(settings):
		return nil, errors.New("the repository keeps its refs in a reftable, which torq cannot read; run `git refs migrate --ref-format=files` there")
	}
	return NewObjects(dotgit.NewRepositoryFilesystem(osfs.New(repo.gitDir), osfs.New(repo.commonDir)), errLocalObjects), nil
}

// Abbrev returns the length of a short hash. As in git, it grows by a digit each time the packed objects quadruple.
func (s *Objects) Abbrev() int {
	dir := filepath.Join("objects", "pack")
	packs, _ := s.Filesystem().ReadDir(dir)
	var count uint64
	for _, pack := range packs {
		if filepath.Ext(pack.Name()) != ".pack" {
			continue
		}
		if f, err := s.Filesystem().OpenFile(filepath.Join(dir, pack.Name()), os.O_RDONLY, 0); err == nil {
			var header struct{ Signature, Version, Objects uint32 }
			_ = binary.Read(f, binary.BigEndian, &header)
			count += uint64(header.Objects)
			f.Close()
		}
	}
	const shortest = 7
	return max(shortest, (bits.Len64(count)+1)/2)
}

package source

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

const (
	// maxTips bounds the commits that a host is told the mirror has.
	maxTips = 256
	// maxPacks bounds a mirror. Each download adds a pack, and each use opens them all.
	maxPacks = 256
)

var (
	errDamaged  = errors.New("cannot read git's objects")
	errNoCommit = errors.New("no commit")
)

// objectStore is the objects of one repository, for one goroutine. A mirror gains only whole packs,
// so where it has a commit it has that commit's tree.
type objectStore struct {
	*filesystem.Storage
	// unreadable marks a failure to read what should be there.
	unreadable error
}

func newObjectStore(gitDir billy.Filesystem, unreadable error) *objectStore {
	options := filesystem.Options{MaxOpenDescriptors: 32, LargeObjectThreshold: 16 << 20, AlternatesFS: osfs.New("/")}
	return &objectStore{filesystem.NewStorageWithOptions(gitDir, cache.NewObjectLRU(32*cache.MiByte), options), unreadable}
}

func openMirror(dir string) (*objectStore, error) {
	s := newObjectStore(osfs.New(dir), errDamaged)
	if err := os.MkdirAll(filepath.Join(dir, "objects", "pack"), 0o700); err != nil {
		return nil, s.fault(err)
	}
	s.removeUnfinished()
	return s, nil
}

func (s *objectStore) path(names ...string) string {
	return filepath.Join(s.Filesystem().Root(), filepath.Join(names...))
}

// removeUnfinished clears what a broken download left.
func (s *objectStore) removeUnfinished() {
	present, _ := os.ReadDir(s.path("objects", "pack"))
	for _, e := range present {
		if strings.HasPrefix(e.Name(), "tmp_") {
			_ = os.Remove(s.path("objects", "pack", e.Name()))
		}
	}
}

func (s *objectStore) fault(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", s.unreadable, err)
}

func (s *objectStore) has(hash plumbing.Hash) (bool, error) {
	err := s.HasEncodedObject(hash)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return false, nil
	}
	return err == nil, s.fault(err)
}

// peel follows tags, and tags of tags, to a commit.
func (s *objectStore) peel(hash plumbing.Hash) (plumbing.Hash, error) {
	for {
		found, err := object.GetObject(s, hash)
		if err != nil {
			return plumbing.ZeroHash, s.fault(err)
		}
		switch found := found.(type) {
		case *object.Commit:
			return hash, nil
		case *object.Tag:
			hash = found.Target
		default:
			return plumbing.ZeroHash, fmt.Errorf("%w: the name is that of a %s", errNoCommit, found.Type())
		}
	}
}

// findCommit returns the one commit whose hash, or whose tag's hash, starts with digits.
func (s *objectStore) findCommit(digits string) (plumbing.Hash, error) {
	candidates, err := s.hashesStartingWith(digits)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	var commits []plumbing.Hash
	for _, candidate := range candidates {
		commit, err := s.peel(candidate)
		if err != nil && !errors.Is(err, errNoCommit) {
			return plumbing.ZeroHash, err
		}
		if err == nil && !slices.Contains(commits, commit) {
			commits = append(commits, commit)
		}
	}
	switch len(commits) {
	case 0:
		return plumbing.ZeroHash, fmt.Errorf("%w %s; check the hash, and that a branch or tag of the repository leads to it", errNoCommit, digits)
	case 1:
		return commits[0], nil
	}
	return plumbing.ZeroHash, fmt.Errorf("%d commits start with %s; give more of the hash", len(commits), digits)
}

func (s *objectStore) hashesStartingWith(digits string) ([]plumbing.Hash, error) {
	if plumbing.IsHash(digits) {
		hash := plumbing.NewHash(digits)
		// Unlike has, this looks in a local repository's alternates.
		if _, err := s.EncodedObject(plumbing.AnyObject, hash); errors.Is(err, plumbing.ErrObjectNotFound) {
			return nil, nil
		} else if err != nil {
			return nil, s.fault(err)
		}
		return []plumbing.Hash{hash}, nil
	}
	prefix, err := hex.DecodeString(digits[:len(digits)&^1])
	if err != nil {
		return nil, err
	}
	hashes, err := s.HashesWithPrefix(prefix)
	return slices.DeleteFunc(hashes, func(h plumbing.Hash) bool { return !strings.HasPrefix(h.String(), digits) }), s.fault(err)
}

func (s *objectStore) content(blob plumbing.EncodedObject) ([]byte, error) {
	r, err := blob.Reader()
	if err != nil {
		return nil, s.fault(err)
	}
	defer r.Close()
	// One byte more, so that the reader reaches its checksum.
	content := make([]byte, blob.Size()+1)
	n, err := io.ReadFull(r, content)
	if int64(n) != blob.Size() || !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) {
		return nil, s.fault(errors.Join(errors.New("a file is not whole"), err))
	}
	return content[:n], nil
}

// addPack stores the pack that fill writes, or nothing.
func (s *objectStore) addPack(fill func(io.Writer) error) error {
	if packs, err := s.ObjectPacks(); err != nil {
		return s.fault(err)
	} else if len(packs) >= maxPacks {
		return s.fault(errors.New("too many packs"))
	}
	defer s.removeUnfinished()
	w, err := s.PackfileWriter()
	if err != nil {
		return s.fault(err)
	}
	err = fill(w)
	if closeErr := w.Close(); err == nil && closeErr != nil {
		return fmt.Errorf("the download could not be stored (%w); try again", closeErr)
	}
	return err
}

// tips returns the latest objects that were downloaded with all their history.
func (s *objectStore) tips() []plumbing.Hash {
	var tips []plumbing.Hash
	for digits := range strings.FieldsSeq(readOptional(s.path("tips"))) {
		if tip := plumbing.NewHash(digits); s.HasEncodedObject(tip) == nil {
			tips = append(tips, tip)
		}
	}
	return tips
}

func (s *objectStore) addTips(added []plumbing.Hash) error {
	tips := slices.Concat(added, s.tips())
	var text strings.Builder
	for _, tip := range tips[:min(len(tips), maxTips)] {
		fmt.Fprintln(&text, tip)
	}
	return s.fault(os.WriteFile(s.path("tips"), []byte(text.String()), 0o600))
}

package gitmirror

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/torq-env/torq/grain/internal/gitrepo"
)

const (
	// maxTips limits the "have" lines of a request.
	maxTips = 256
	// A mirror with maxPacks is made afresh: each download adds a pack, and each use opens them all.
	maxPacks = 256
)

// store is a mirror's objects, tips and tags, for the goroutine that holds its lock. It gains only whole packs, so
// where it has a commit it has that commit's tree.
type store struct{ *gitrepo.Objects }

func openStore(dir string) (*store, error) {
	s := &store{gitrepo.NewObjects(osfs.New(dir), gitrepo.ErrDamaged)}
	if err := os.MkdirAll(filepath.Join(dir, "objects", "pack"), 0o700); err != nil {
		return nil, s.Unreadable(err)
	}
	s.removeUnfinished()
	return s, nil
}

func (s *store) path(names ...string) string {
	return filepath.Join(s.Filesystem().Root(), filepath.Join(names...))
}

// removeUnfinished clears what a broken download left.
func (s *store) removeUnfinished() {
	present, _ := os.ReadDir(s.path("objects", "pack"))
	for _, e := range present {
		if strings.HasPrefix(e.Name(), "tmp_") {
			_ = os.Remove(s.path("objects", "pack", e.Name()))
		}
	}
}

// addPack stores the pack that fill writes, or nothing.
func (s *store) addPack(fill func(io.Writer) error) error {
	if packs, err := s.ObjectPacks(); err != nil {
		return s.Unreadable(err)
	} else if len(packs) >= maxPacks {
		return s.Unreadable(errors.New("too many packs"))
	}
	defer s.removeUnfinished()
	w, err := s.PackfileWriter()
	if err != nil {
		return s.Unreadable(err)
	}
	err = fill(w)
	if closeErr := w.Close(); err == nil && closeErr != nil {
		return fmt.Errorf("the download could not be stored (%w); try again", closeErr)
	}
	return err
}

// tips returns the latest objects that were downloaded with all their history.
func (s *store) tips() []plumbing.Hash {
	var tips []plumbing.Hash
	for digits := range strings.FieldsSeq(gitrepo.ReadOptional(s.path("tips"))) {
		if tip := plumbing.NewHash(digits); s.HasEncodedObject(tip) == nil {
			tips = append(tips, tip)
		}
	}
	return tips
}

func (s *store) addTips(added []plumbing.Hash) error {
	tips := slices.Concat(added, s.tips())
	var text strings.Builder
	for _, tip := range tips[:min(len(tips), maxTips)] {
		fmt.Fprintln(&text, tip)
	}
	return s.Unreadable(os.WriteFile(s.path("tips"), []byte(text.String()), 0o600))
}

// saveTags replaces the saved list of the repository's tags.
func (s *store) saveTags(refs gitrepo.Refs) error {
	var text []byte
	for _, name := range refs.Names(gitrepo.TagPrefix) {
		if gitrepo.IsRefName(gitrepo.TagPrefix + name) {
			text = fmt.Appendln(text, refs.Hashes[gitrepo.TagPrefix+name], name)
		}
	}
	if err := os.WriteFile(s.path("tags.new"), text, 0o600); err != nil {
		return s.Unreadable(err)
	}
	return s.Unreadable(os.Rename(s.path("tags.new"), s.path("tags")))
}

func (s *store) savedTags() gitrepo.Refs {
	refs := gitrepo.Refs{Hashes: map[string]plumbing.Hash{}}
	for line := range strings.Lines(gitrepo.ReadOptional(s.path("tags"))) {
		digits, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs.Hashes[gitrepo.TagPrefix+name] = plumbing.NewHash(digits)
	}
	return refs
}

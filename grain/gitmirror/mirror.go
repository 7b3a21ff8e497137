// Package gitmirror fetches commits from git repositories, by HTTP, by SSH or from disk, and packs them as snapshots.
//
// A [Mirror] keeps a repository's objects, and packs a commit straight from them. There is no working tree to go
// stale, no configuration to hold a credential, and no need for the git program. Credentials come only from the
// [Remote], are sent only to its host, and are removed from every error.
package gitmirror

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/gofrs/flock"

	"github.com/torq-env/torq/grain/internal/gitmeta"
	"github.com/torq-env/torq/grain/internal/gitrepo"
	"github.com/torq-env/torq/grain/source"
)

// Ref names a commit. The zero value is the default branch. Commit overrides Tag, and Tag overrides Branch.
type Ref struct {
	// Branch may name a tag too, if no branch has the name.
	Branch, Tag string
	// Commit may be abbreviated.
	Commit string
}

// Commit is what a [Ref] named when it was fetched.
type Commit struct {
	// Branch is empty unless a branch was resolved.
	Hash, Branch string
	// KnownHosts is the key of an SSH host that neither the [Remote] nor the user's known_hosts
	// knew. It was trusted on first use, and the caller should store it.
	KnownHosts string

	metadata *gitmeta.Metadata
}

// Key is the same for two commits only if their snapshots are. The hash is not enough for that, since two branches may
// lead to a commit, and it may gain a tag.
func (c Commit) Key() string { return fmt.Sprintf("%s-%x", c.Hash, sha256.Sum256(c.metadata.Encode())) }

// Mirror is a bare copy of one repository in Dir, made on first use and made afresh if damaged.
// Any number of goroutines and processes may use one Dir at once.
type Mirror struct{ Dir string }

var commitName = regexp.MustCompile(`^[0-9a-f]{4,40}$`)

// Fetch resolves ref, and copies its commit and the tags. It always asks the remote. If that fails for a full hash that
// the mirror has, it uses the tags that it saw last.
func (m Mirror) Fetch(ctx context.Context, remote Remote, ref Ref) (Commit, error) {
	from, err := remote.check()
	if err != nil {
		return Commit{}, err
	}
	ref.Commit = strings.ToLower(ref.Commit)
	if ref.Commit != "" && !commitName.MatchString(ref.Commit) {
		const advice = "give 4 to 40 digits of its hash, or name it as a branch or tag"
		return Commit{}, remote.explain(fmt.Errorf("%.80q is not a commit; %s", ref.Commit, advice))
	}
	var commit Commit
	err = m.withLock(ctx, func(s *store) (err error) {
		if commit, err = s.fetchWithTags(ctx, from, ref); err == nil {
			commit.metadata, err = s.readMetadata(ctx, from, plumbing.NewHash(commit.Hash))
		}
		return err
	})
	if err != nil {
		return Commit{}, remote.explain(err)
	}
	if gitrepo.IsRefName(gitrepo.BranchPrefix + commit.Branch) {
		commit.metadata.Branch = commit.Branch
	}
	commit.metadata.AddRemote("origin", remote.URL)
	return commit, nil
}

// Pack writes a snapshot of a commit that [Mirror.Fetch] returned, and returns its digest. It fetches any submodules.
//
// The snapshot is the one that [source.Pack] makes of a fresh, recursive clone, less the files that
// [source.Index.Withheld] names. Nothing is written unless the whole tree could be read.
func (m Mirror) Pack(ctx context.Context, remote Remote, commit Commit, w io.Writer) (digest string, err error) {
	from, err := remote.check()
	if err != nil {
		return "", err
	}
	from.KnownHosts = cmp.Or(commit.KnownHosts, from.KnownHosts)
	defer func() { err = remote.explain(err) }()
	if err := m.create(); err != nil {
		return "", err
	}
	builder, err := source.NewBuilder(m.Dir)
	if err != nil {
		return "", err
	}
	defer builder.Close()
	if err := (checkout{builder}).addRepository(ctx, m, from, commit.Hash, ".", 0); err != nil {
		return "", err
	}
	return builder.Write(ctx, w, commit.metadata)
}

// withLock runs work with the mirror locked. If work finds it damaged, it is emptied, and work runs again.
func (m Mirror) withLock(ctx context.Context, work func(*store) error) error {
	if err := m.create(); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(m.Dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return interrupted(ctx, err)
	}
	defer lock.Close()
	try := func() error {
		s, err := openStore(filepath.Join(m.Dir, "git"))
		if err != nil {
			return err
		}
		defer s.Close()
		return work(s)
	}
	err := try()
	if errors.Is(err, gitrepo.ErrDamaged) && ctx.Err() == nil {
		if err = os.RemoveAll(filepath.Join(m.Dir, "git")); err == nil {
			err = try()
		}
	}
	return interrupted(ctx, err)
}

func (m Mirror) create() error {
	if m.Dir == "" {
		return errors.New("the mirror has no folder")
	}
	if info, err := os.Lstat(m.Dir); err == nil && info.Mode().IsRegular() {
		_ = os.Remove(m.Dir) // MkdirAll reports a failure
	}
	return os.MkdirAll(m.Dir, 0o700)
}

// interrupted replaces the error of a connection that was closed because ctx ended.
func interrupted(ctx context.Context, err error) error {
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("the repository did not answer in time; check the address, and that its host is up: %w", ctx.Err())
	}
	return ctx.Err()
}

// ensure fetches a commit by its full hash, unless the mirror has it.
func (s *store) ensure(ctx context.Context, from origin, hash string) (Commit, error) {
	if found, err := s.FindCommit(hash); !errors.Is(err, gitrepo.ErrNoCommit) {
		return Commit{Hash: found.String()}, err
	}
	return s.fetch(ctx, from, Ref{Commit: hash}, false)
}

// fetch asks the repository for ref. withTags also saves its tags.
func (s *store) fetch(ctx context.Context, from origin, ref Ref, withTags bool) (Commit, error) {
	if from.isLocal() {
		return s.fetchLocal(ctx, from.address.Path, ref, withTags)
	}
	return s.fetchRemote(ctx, from, ref, withTags)
}

// tagsTimeout bounds the wait for a host that is asked only for the tags of a commit that the mirror has.
const tagsTimeout = 10 * time.Second

// fetchWithTags falls back on the saved tags if ref is a full hash that the mirror has.
func (s *store) fetchWithTags(ctx context.Context, from origin, ref Ref) (Commit, error) {
	if !plumbing.IsHash(ref.Commit) {
		return s.fetch(ctx, from, ref, true)
	}
	hash, err := s.FindCommit(ref.Commit)
	if err != nil {
		return s.fetch(ctx, from, ref, true)
	}
	ctx, cancel := context.WithTimeout(ctx, tagsTimeout)
	defer cancel()
	if commit, err := s.fetch(ctx, from, ref, true); err == nil || errors.Is(err, gitrepo.ErrDamaged) {
		return commit, err
	}
	return Commit{Hash: hash.String()}, nil
}

func (s *store) readMetadata(ctx context.Context, from origin, hash plumbing.Hash) (*gitmeta.Metadata, error) {
	if !from.isLocal() {
		return gitmeta.ReadCommit(ctx, s.Objects, hash, s.savedTags(), ".")
	}
	// The mirror of a local repository has no history, so there is no metadata without the repository itself.
	if local, err := gitrepo.OpenLocal(from.address.Path); err == nil {
		defer local.Close()
		if metadata, err := gitmeta.ReadCommit(ctx, local, hash, s.savedTags(), "."); err == nil {
			return metadata, nil
		}
	}
	return &gitmeta.Metadata{}, ctx.Err()
}

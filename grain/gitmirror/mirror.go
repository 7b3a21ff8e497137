// Package gitmirror fetches commits from git repositories, over HTTP, over SSH or from disk, and packs them as snapshots.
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
)

// Ref names a commit. The zero value is the repository's default branch. Commit counts before Tag,
// and Tag before Branch.
type Ref struct {
	// Branch may name a tag too, where no branch has the name.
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
	var commit Commit
	err = m.use(ctx, func(s *store) (err error) {
		commit, err = s.fetchHead(ctx, from, ref)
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
	if digest, err = m.pack(ctx, from, commit, w); err != nil {
		return "", remote.explain(err)
	}
	return digest, nil
}

const lockName = "lock"

// use gives work the mirror to itself. If work finds it damaged, it is emptied for a second try.
func (m Mirror) use(ctx context.Context, work func(*store) error) error {
	if err := m.create(); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(m.Dir, lockName))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return interrupted(ctx, err)
	}
	defer lock.Close()
	try := func() error {
		s, err := openMirror(filepath.Join(m.Dir, "git"))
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

// interrupted blames a context that has ended, rather than the connection that was closed for it.
func interrupted(ctx context.Context, err error) error {
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("the repository did not answer in time; check the address, and that its host is up: %w", ctx.Err())
	}
	return ctx.Err()
}

func (s *store) fetch(ctx context.Context, from origin, ref Ref) (Commit, error) {
	if plumbing.IsHash(ref.Commit) {
		if hash, err := s.FindCommit(strings.ToLower(ref.Commit)); !errors.Is(err, gitrepo.ErrNoCommit) {
			return Commit{Hash: hash.String()}, err
		}
	}
	return s.ask(ctx, from, ref, false)
}

// ask has the repository resolve ref. withTags also saves its tags.
func (s *store) ask(ctx context.Context, from origin, ref Ref, withTags bool) (Commit, error) {
	if ref.Commit = strings.ToLower(ref.Commit); ref.Commit != "" && !commitName.MatchString(ref.Commit) {
		return Commit{}, fmt.Errorf("%.80q is not a commit; give 4 to 40 digits of its hash, or name it as a branch or tag", ref.Commit)
	}
	if from.address.Scheme == "file" {
		return s.fetchLocal(ctx, from.address.Path, ref, withTags)
	}
	return s.fetchRemote(ctx, from, ref, withTags)
}

// tagsTimeout bounds the wait for a host that is asked only for the tags of a commit that the mirror has.
const tagsTimeout = 10 * time.Second

func (s *store) fetchHead(ctx context.Context, from origin, ref Ref) (head Commit, err error) {
	asking, known := ctx, false
	if plumbing.IsHash(ref.Commit) {
		if hash, err := s.FindCommit(strings.ToLower(ref.Commit)); err == nil {
			var cancel context.CancelFunc
			asking, cancel = context.WithTimeout(ctx, tagsTimeout)
			defer cancel()
			head.Hash, known = hash.String(), true
		}
	}
	if fetched, err := s.ask(asking, from, ref, true); err == nil {
		head = fetched
	} else if !known || errors.Is(err, gitrepo.ErrDamaged) {
		return head, err
	}
	hash := plumbing.NewHash(head.Hash)
	if from.address.Scheme != "file" {
		head.metadata, err = gitmeta.ReadCommit(ctx, s.Objects, hash, s.savedTags(), ".")
		return head, err
	}
	// The mirror of a local repository has no history or tags, so without the repository git can tell nothing.
	head.metadata = &gitmeta.Metadata{}
	if local, err := gitrepo.OpenLocal(from.address.Path); err == nil {
		defer local.Close()
		if facts, err := gitmeta.ReadCommit(ctx, local, hash, s.savedTags(), "."); err == nil {
			head.metadata = facts
		}
	}
	return head, ctx.Err()
}

package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/gofrs/flock"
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
}

// Mirror is a bare copy of one repository in Dir, made on first use and made afresh if damaged.
// Any number of goroutines and processes may use one Dir at once.
type Mirror struct{ Dir string }

var commitName = regexp.MustCompile(`^[0-9a-f]{4,40}$`)

// Fetch resolves ref and copies its commit. It always asks the remote, except for a full hash that
// it already has.
func (m Mirror) Fetch(ctx context.Context, remote Remote, ref Ref) (Commit, error) {
	address, err := remote.check()
	if err != nil {
		return Commit{}, err
	}
	var commit Commit
	err = m.use(ctx, func(s *objectStore) (err error) {
		commit, err = s.fetch(ctx, remote, address, ref)
		return err
	})
	if err != nil {
		return Commit{}, remote.explain(err)
	}
	return commit, nil
}

// Pack writes a snapshot of a commit's tree to w, and returns its digest. It fetches the commit
// and its submodules where it lacks them.
//
// The snapshot is the one that [Pack] makes of a fresh, recursive clone with HEAD detached at the commit,
// less the files that [Index.Withheld] names. Nothing is written unless the whole tree could be read.
func (m Mirror) Pack(ctx context.Context, remote Remote, commit string, w io.Writer) (digest string, err error) {
	if commit == "" {
		return "", errors.New("no commit was given to pack")
	}
	head, err := m.FetchHead(ctx, remote, Ref{Commit: commit})
	if err != nil {
		return "", err
	}
	return m.PackHead(ctx, remote, head, w)
}

const lockName = "lock"

// use gives work the mirror to itself. If work finds it damaged, it is emptied for a second try.
func (m Mirror) use(ctx context.Context, work func(*objectStore) error) error {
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
	if errors.Is(err, errDamaged) && ctx.Err() == nil {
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

func (s *objectStore) fetch(ctx context.Context, remote Remote, address *url.URL, ref Ref) (Commit, error) {
	if plumbing.IsHash(ref.Commit) {
		if hash, err := s.findCommit(strings.ToLower(ref.Commit)); !errors.Is(err, errNoCommit) {
			return Commit{Hash: hash.String()}, err
		}
	}
	return s.ask(ctx, remote, address, ref, false)
}

// ask has the repository resolve ref. withTags also saves its tags.
func (s *objectStore) ask(ctx context.Context, remote Remote, address *url.URL, ref Ref, withTags bool) (Commit, error) {
	if ref.Commit = strings.ToLower(ref.Commit); ref.Commit != "" && !commitName.MatchString(ref.Commit) {
		return Commit{}, fmt.Errorf("%.80q is not a commit; give 4 to 40 digits of its hash, or name it as a branch or tag", ref.Commit)
	}
	if address.Scheme == "file" {
		return s.fetchLocal(ctx, address.Path, ref, withTags)
	}
	return s.fetchRemote(ctx, remote, address, ref, withTags)
}

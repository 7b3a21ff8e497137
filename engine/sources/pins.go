package sources

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/store"
)

// Ref is a ref of a repository, which is named as a store or by its address.
type Ref struct {
	Repository string
	Git        gitmirror.Ref
}

// Key is the key of the ref's pin in a stored revision, so its form must never change.
func (r Ref) Key() string {
	return strings.Join([]string{r.Repository, r.Git.Branch, r.Git.Tag, r.Git.Commit}, "\n")
}

// ParsePinKey is the inverse of Ref.Key.
func ParsePinKey(key string) Ref {
	parts := strings.SplitN(key, "\n", 4)
	return Ref{parts[0], gitmirror.Ref{Branch: parts[1], Tag: parts[2], Commit: parts[3]}}
}

// FollowsSync reports whether the ref names no branch, tag or commit, and so means the repository's last sync.
func (r Ref) FollowsSync() bool { return r.Git == gitmirror.Ref{} }

// IsAddress reports whether the repository is named by its address, and not as a store.
func (r Ref) IsAddress() bool { return strings.ContainsAny(r.Repository, ":/") }

// Fetcher returns a function that pins the refs of one launch. It remembers failures, so that a broken ref is fetched
// once.
func (s *Service) Fetcher(ctx context.Context, space string, connected []store.Repository) func(Ref) (store.Pin, error) {
	failures := map[Ref]error{}
	return func(want Ref) (pinned store.Pin, err error) {
		if failures[want] == nil {
			pinned, failures[want] = s.fetchPin(ctx, space, connected, want)
		}
		return pinned, failures[want]
	}
}

func (s *Service) fetchPin(ctx context.Context, space string, connected []store.Repository, want Ref) (store.Pin, error) {
	for _, r := range connected {
		if r.Name == want.Repository || want.IsAddress() && gitmirror.SameRepository(r.URL, want.Repository) {
			return s.PinRef(ctx, r, want.Git)
		}
	}
	remote := gitmirror.Remote{URL: want.Repository}
	if !want.IsAddress() {
		return store.Pin{}, fmt.Errorf("the store %q is not known; say where it is with --store %[1]s=DIR, or connect it with `torq repo add`",
			want.Repository)
	} else if _, local := gitmirror.LocalDir(remote.URL); local {
		return store.Pin{}, fmt.Errorf("%s is on the server's own disk, so an admin must connect it first, with `torq repo add`", remote.URL)
	} else if err := gitmirror.CheckRemote(remote); err != nil {
		return store.Pin{}, fmt.Errorf("%w; a repository that is connected with `torq repo add` lends its credentials to its address", err)
	}
	result, err := s.checkOut(ctx, fmt.Sprintf("%x", sha256.Sum256([]byte(space+"\n"+remote.URL))), remote, want.Git)
	return result.pin(remote.URL), WrapGitError(err, fault.ErrInvalid, "cannot read the repository")
}

// PinRef pins a ref of a connected repository. The zero ref takes the last sync, so a launch works while the host is
// down.
func (s *Service) PinRef(ctx context.Context, repository store.Repository, ref gitmirror.Ref) (store.Pin, error) {
	if ref == (gitmirror.Ref{}) {
		return PinLastSync(repository), nil
	}
	result, err := s.CheckOutRepository(ctx, repository, ref)
	return result.pin(repository.Name), WrapGitError(err, fault.ErrInvalid, "cannot read the repository "+repository.Name)
}

func PinLastSync(repository store.Repository) store.Pin {
	return store.Pin{Repository: repository.Name, Commit: repository.Head.Commit, Snapshot: repository.Head.Snapshot}
}

// GitAccess returns the credentials that a source uses for its private modules. They are the repository's present ones,
// or those of the launch if the repository was removed or has moved to another host.
func GitAccess(tx *store.Tx, space string, revision store.Revision, from grain.Source) (*grain.GitAccess, error) {
	credentials, ok := revision.GitAccess[from.Repository]
	if !ok || !from.UseCredentials {
		return nil, nil
	}
	repository, err := tx.Repository(space, from.Repository)
	if err == nil && SameHost(repository.URL, credentials.URL) {
		// If the token may not be sent, the run goes without: it may need none, and a teardown must be tried.
		remote, _ := RemoteOf(repository)
		credentials = grain.GitAccess(remote)
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if credentials.Token == "" && credentials.SSHKey == "" {
		return nil, nil
	}
	return &credentials, nil
}

// NewerCommits returns, by repository, the commit that a sync has found on a branch that the revision follows, if that
// is not the pinned one.
func NewerCommits(tx *store.Tx, space string, revision store.Revision) (map[string]string, error) {
	if len(revision.Pins) == 0 {
		return nil, nil
	}
	heads, err := tx.Heads(space)
	newer := map[string]string{}
	for key, pin := range revision.Pins {
		want, head := ParsePinKey(key), heads[pin.Repository]
		if pin == revision.Home && want.FollowsSync() {
			want.Git.Branch = revision.Branch
		}
		// A branch that was fetched after the last sync may be ahead of that.
		follows := want.FollowsSync() || want.Git == gitmirror.Ref{Branch: head.Branch} && head.SyncedAt.After(revision.PinnedAt)
		if follows && head.Commit != "" && head.Commit != pin.Commit {
			newer[pin.Repository] = head.Commit
		}
	}
	return newer, err
}

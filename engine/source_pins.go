package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/store"
)

// wantedRef is a ref of a repository, which is named as a store or by its address.
type wantedRef struct {
	repository string
	ref        gitmirror.Ref
}

// key is the key of its pin in a stored revision, so its form must never change.
func (w wantedRef) key() string {
	return strings.Join([]string{w.repository, w.ref.Branch, w.ref.Tag, w.ref.Commit}, "\n")
}

func parsePinKey(key string) wantedRef {
	parts := strings.SplitN(key, "\n", 4)
	return wantedRef{parts[0], gitmirror.Ref{Branch: parts[1], Tag: parts[2], Commit: parts[3]}}
}

// followsSync is true where a connected repository is taken as its last sync left it.
func (w wantedRef) followsSync() bool { return w.ref == gitmirror.Ref{} }

func (w wantedRef) isAddress() bool { return strings.ContainsAny(w.repository, ":/") }

// pin finds the snapshot that holds a source. One that is not known yet stays zero.
func (l *level) pin(at blueprint.Source) (grain.Source, error) {
	if at.Path == "" {
		return grain.Source{}, nil
	}
	pinned, err := l.repositoryOf(at)
	if err != nil {
		return grain.Source{}, fmt.Errorf("%s: %w", at.Position, err)
	}
	if repository, ok := l.space.repository(pinned.Repository); ok && at.UseCredentials && l.fetch != nil {
		remote, err := remoteOf(repository)
		if err != nil {
			return grain.Source{}, fmt.Errorf("%s: the repository %s cannot lend its credentials: %w", at.Position, repository.Name, err)
		}
		l.revision.Lent[repository.Name] = grain.GitAccess(remote)
	}
	return grain.Source{
		Snapshot: pinned.Snapshot, Path: at.Path, Store: pinned.Folder, Repository: pinned.Repository, Commit: pinned.Commit, UseCredentials: at.UseCredentials,
	}, nil
}

// repositoryOf prefers a folder that came with the launch, which is used as it is, whatever the ref.
func (l *level) repositoryOf(at blueprint.Source) (store.Pin, error) {
	want := wantedRef{cmp.Or(at.URL, at.Store, l.home.Repository), gitmirror.Ref{Branch: at.Branch, Tag: at.Tag, Commit: at.Commit}}
	if at.URL == "" && at.Store == "" && (want.ref == gitmirror.Ref{} || l.home.Commit == "") {
		return l.home, nil
	} else if digest, ok := l.revision.Snapshots[at.Store]; ok && at.Store != "" {
		return store.Pin{Snapshot: digest, Folder: at.Store}, nil
	} else if at.URL == "" && at.Store != "" && want.isAddress() {
		// An input may choose the store, and must not bring a repository of its own.
		return store.Pin{}, errors.New("a store is the name of a connected repository, and not an address; `torq repo list` shows those there are")
	} else if pinned, ok := l.revision.Pins[want.key()]; ok {
		return pinned, nil
	} else if l.fetch == nil {
		return store.Pin{}, fmt.Errorf("%s was not pinned to a commit at launch, when it was not known; "+
			"a store or a ref cannot depend on a grain's outputs, nor lie in a nested blueprint whose path does", cmp.Or(at.PublicURL(), want.repository))
	}
	pinned, err := l.fetch(want)
	if err == nil {
		l.revision.Pins[want.key()] = pinned
	}
	return pinned, err
}

// fetcher pins the sources of one launch. It asks for each once, whatever the answer.
func (e *Engine) fetcher(ctx context.Context, space string, connected []store.Repository) func(wantedRef) (store.Pin, error) {
	failures := map[wantedRef]error{}
	return func(want wantedRef) (pinned store.Pin, err error) {
		if failures[want] == nil {
			pinned, failures[want] = e.fetchPin(ctx, space, connected, want)
		}
		return pinned, failures[want]
	}
}

func (e *Engine) fetchPin(ctx context.Context, space string, connected []store.Repository, want wantedRef) (store.Pin, error) {
	if at := slices.IndexFunc(connected, func(r store.Repository) bool {
		return r.Name == want.repository || want.isAddress() && gitmirror.SameRepository(r.URL, want.repository)
	}); at >= 0 {
		return e.pinRef(ctx, connected[at], want.ref)
	}
	remote := gitmirror.Remote{URL: want.repository}
	if !want.isAddress() {
		return store.Pin{}, fmt.Errorf("the store %q is not known; say where it is with --store %[1]s=DIR, or connect it with `torq repo add`", want.repository)
	} else if _, local := gitmirror.LocalDir(remote.URL); local {
		return store.Pin{}, fmt.Errorf("%s is on the server's own disk, so an admin must connect it first, with `torq repo add`", remote.URL)
	} else if err := gitmirror.CheckRemote(remote); err != nil {
		return store.Pin{}, fmt.Errorf("%w; a repository that is connected with `torq repo add` lends its credentials to its address", err)
	}
	made, err := e.checkOut(ctx, fmt.Sprintf("%x", sha256.Sum256([]byte(space+"\n"+remote.URL))), remote, want.ref)
	return store.Pin{Repository: remote.URL, Commit: made.Hash, Snapshot: made.snapshot}, blameGit(err, ErrInvalid, "cannot read the repository")
}

// pinRef asks the repository for a ref. With none it takes the last sync, so that a launch outlives the host's outage.
func (e *Engine) pinRef(ctx context.Context, repository store.Repository, ref gitmirror.Ref) (store.Pin, error) {
	if ref == (gitmirror.Ref{}) {
		return pinLastSync(repository), nil
	}
	made, err := e.checkOutRepository(ctx, repository, ref)
	return store.Pin{Repository: repository.Name, Commit: made.Hash, Snapshot: made.snapshot}, blameGit(err, ErrInvalid, "cannot read the repository "+repository.Name)
}

func pinLastSync(repository store.Repository) store.Pin {
	return store.Pin{Repository: repository.Name, Commit: repository.Head.Commit, Snapshot: repository.Head.Snapshot}
}

// gitAccess is what a source lends to its private modules: its repository's credentials of this
// moment, or those of the launch if it has gone, or moved to another host.
func gitAccess(tx *store.Tx, f facts, from grain.Source) (*grain.GitAccess, error) {
	lent, ok := f.revision.Lent[from.Repository]
	if !ok || !from.UseCredentials {
		return nil, nil
	}
	repository, err := tx.Repository(f.env.Space, from.Repository)
	if err == nil && sameHost(repository.URL, lent.URL) {
		// A run that is refused the token may still need none, and a teardown must be tried.
		remote, _ := remoteOf(repository)
		lent = grain.GitAccess(remote)
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if lent.Token == "" && lent.SSHKey == "" {
		return nil, nil
	}
	return &lent, nil
}

// newerCommits has, by repository, the commit that a sync has found beyond a revision's pin of that branch.
func newerCommits(tx *store.Tx, space string, revision store.Revision) (map[string]string, error) {
	if len(revision.Pins) == 0 {
		return nil, nil
	}
	heads, err := tx.Heads(space)
	newer := map[string]string{}
	for key, pin := range revision.Pins {
		want, head := parsePinKey(key), heads[pin.Repository]
		if pin == revision.Home && want.followsSync() {
			want.ref.Branch = revision.Branch
		}
		// A branch that was fetched after the last sync may be ahead of that.
		follows := want.followsSync() || want.ref == gitmirror.Ref{Branch: head.Branch} && head.SyncedAt.After(revision.PinnedAt)
		if follows && head.Commit != "" && head.Commit != pin.Commit {
			newer[pin.Repository] = head.Commit
		}
	}
	return newer, err
}

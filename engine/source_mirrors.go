package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/store"
)

// fetchTimeout bounds one fetch, with its packing.
const fetchTimeout = 5 * time.Minute

// checkout is a commit whose tree is stored as a snapshot.
type checkout struct {
	source.Commit
	snapshot string
}

// gitError is the repository's fault, or its host's, and not the server's. Its text is for people.
type gitError struct{ error }

// checkOut resolves a ref through the named mirror. A commit is packed once for each branch and set of tags that it is seen with.
func (e *Engine) checkOut(ctx context.Context, mirrorName string, remote source.Remote, ref source.Ref) (checkout, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	mirror := source.Mirror{Dir: filepath.Join(e.config.Mirrors, mirrorName)}
	head, err := mirror.FetchHead(ctx, remote, ref)
	if err != nil {
		return checkout{}, gitError{err}
	}
	// The folder's time says when the mirror was last used.
	_ = os.Chtimes(mirror.Dir, time.Time{}, e.now())
	made, key := checkout{Commit: head.Commit}, head.Key()
	err = e.store.Write(ctx, func(tx *store.Tx) (err error) {
		made.snapshot, err = tx.UseCommit(mirrorName, key, e.now())
		return err
	})
	if !errors.Is(err, store.ErrNotFound) {
		return made, err
	}
	if made.snapshot, err = e.packCommit(ctx, mirror, remote, head); err != nil {
		return made, err
	}
	return made, e.store.Write(ctx, func(tx *store.Tx) error { return tx.AddCommit(mirrorName, key, made.snapshot, e.now()) })
}

// packCommit goes through a file, because a snapshot is sealed under its digest, which is known last.
func (e *Engine) packCommit(ctx context.Context, mirror source.Mirror, remote source.Remote, head source.Head) (string, error) {
	archive, err := os.CreateTemp(e.config.Mirrors, ".pack-")
	if err != nil {
		return "", fmt.Errorf("pack a commit: %w", err)
	}
	defer archive.Close()
	if err := os.Remove(archive.Name()); err != nil {
		return "", err
	}
	digest, err := mirror.PackHead(ctx, remote, head, archive)
	if err != nil {
		return "", gitError{err}
	}
	return digest, e.storeSnapshot(ctx, digest, io.NewSectionReader(archive, 0, math.MaxInt64))
}

func remoteOf(repository store.Repository) source.Remote {
	s := repository.Secrets
	return source.Remote{URL: repository.URL, Username: s.Username, Token: s.Token, SSHKey: s.SSHKey, KnownHosts: s.KnownHosts, CACert: s.CACert}
}

// blameGit gives a gitError a kind and a subject. Any other error is left as it is.
func blameGit(err, kind error, subject string) error {
	if fault := (gitError{}); errors.As(err, &fault) {
		return failure(kind, "%s: %v", subject, fault.error)
	}
	return err
}

// tendMirrors is no job, since every server has mirrors of its own.
func (e *Engine) tendMirrors(ctx context.Context) {
	for tick := time.Tick(e.config.SyncEvery); ctx.Err() == nil; {
		if err := e.pruneMirrors(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrUnavailable) {
			e.config.Log.Error("cannot remove unused mirrors", "error", err)
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

func (e *Engine) pruneMirrors(ctx context.Context) error {
	var ids []string
	err := e.store.Read(ctx, func(tx *store.Tx) (err error) {
		ids, err = tx.RepositoryIDs()
		return err
	})
	if err != nil {
		return err
	}
	since := e.now().Add(-keepUnused)
	mirrors, err := os.ReadDir(e.config.Mirrors)
	for _, mirror := range mirrors {
		if info, infoErr := mirror.Info(); infoErr == nil && mirror.IsDir() && info.ModTime().Before(since) && !slices.Contains(ids, mirror.Name()) {
			err = errors.Join(err, e.removeMirror(mirror.Name()))
		}
	}
	return err
}

func (e *Engine) removeMirror(name string) error {
	return os.RemoveAll(filepath.Join(e.config.Mirrors, name))
}

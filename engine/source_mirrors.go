package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/grain/egress"
	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/store"
)

// fetchTimeout bounds one fetch, with its packing.
const fetchTimeout = 5 * time.Minute

// checkout is a commit whose tree is stored as a snapshot.
type checkout struct {
	gitmirror.Commit
	snapshot string
}

// gitError is the repository's fault, or its host's, and not the server's. Its text is for people.
type gitError struct{ error }

// checkOut resolves a ref through the named mirror. A commit is packed once for each branch and set of tags that it is seen with.
func (e *Engine) checkOut(ctx context.Context, mirrorName string, remote gitmirror.Remote, ref gitmirror.Ref) (checkout, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	mirror := gitmirror.Mirror{Dir: filepath.Join(e.config.Mirrors, mirrorName)}
	commit, err := mirror.Fetch(ctx, remote, ref)
	if err != nil {
		return checkout{}, gitError{err}
	}
	// The folder's time says when the mirror was last used.
	_ = os.Chtimes(mirror.Dir, time.Time{}, e.now())
	made, key := checkout{Commit: commit}, commit.Key()
	err = e.store.Write(ctx, func(tx *store.Tx) (err error) {
		made.snapshot, err = tx.UseCommit(mirrorName, key, e.now())
		return err
	})
	if !errors.Is(err, store.ErrNotFound) {
		return made, err
	}
	if made.snapshot, err = e.packCommit(ctx, mirror, remote, commit); err != nil {
		return made, err
	}
	return made, e.store.Write(ctx, func(tx *store.Tx) error { return tx.AddCommit(mirrorName, key, made.snapshot, e.now()) })
}

// packCommit goes through a file, because a snapshot is sealed under its digest, which is known last.
func (e *Engine) packCommit(ctx context.Context, mirror gitmirror.Mirror, remote gitmirror.Remote, commit gitmirror.Commit) (string, error) {
	archive, err := os.CreateTemp(e.config.Mirrors, ".pack-")
	if err != nil {
		return "", fmt.Errorf("pack a commit: %w", err)
	}
	defer archive.Close()
	if err := os.Remove(archive.Name()); err != nil {
		return "", err
	}
	digest, err := mirror.Pack(ctx, remote, commit, archive)
	if err != nil {
		return "", gitError{err}
	}
	return digest, e.storeSnapshot(ctx, digest, io.NewSectionReader(archive, 0, math.MaxInt64))
}

// remoteOf is the only way to a repository's credentials, and refuses those that may not be sent to its address.
func remoteOf(repository store.Repository) (gitmirror.Remote, error) {
	s := repository.Secrets
	remote := gitmirror.Remote{URL: repository.URL, Username: s.Username, Token: s.Token, SSHKey: s.SSHKey, KnownHosts: s.KnownHosts, CACert: s.CACert}
	if at, err := gitmirror.ParseAddress(remote.URL); err == nil && at.Scheme == "http" && s.Token != "" && !s.InsecureHTTP && !egress.IsLoopback(at.Hostname()) {
		return gitmirror.Remote{}, errors.New("plain HTTP would send its token unencrypted; use its https:// address, or allow that with --git-insecure-http on `torq repo add` or `torq repo set`")
	}
	return remote, nil
}

func (e *Engine) checkOutRepository(ctx context.Context, repository store.Repository, ref gitmirror.Ref) (checkout, error) {
	remote, err := remoteOf(repository)
	if err != nil {
		return checkout{}, gitError{err}
	}
	return e.checkOut(ctx, mirrorOf(repository), remote, ref)
}

// mirrorOf differs with the address, so that a fetch that hangs on the old host does not hold the mirror of the new.
func mirrorOf(repository store.Repository) string {
	return fmt.Sprintf("%s-%.6x", repository.ID, sha256.Sum256([]byte(repository.URL)))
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
	var inUse []string
	err := e.store.Read(ctx, func(tx *store.Tx) error {
		repositories, err := tx.AllRepositories()
		for _, repository := range repositories {
			inUse = append(inUse, mirrorOf(repository))
		}
		return err
	})
	if err != nil {
		return err
	}
	since := e.now().Add(-keepUnused)
	mirrors, err := os.ReadDir(e.config.Mirrors)
	for _, mirror := range mirrors {
		if info, infoErr := mirror.Info(); infoErr == nil && mirror.IsDir() && info.ModTime().Before(since) && !slices.Contains(inUse, mirror.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(e.config.Mirrors, mirror.Name())))
		}
	}
	return err
}

// removeMirrors removes those of every address that a repository has had.
func (e *Engine) removeMirrors(repository store.Repository) error {
	mirrors, err := os.ReadDir(e.config.Mirrors)
	for _, mirror := range mirrors {
		if strings.HasPrefix(mirror.Name(), repository.ID) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(e.config.Mirrors, mirror.Name())))
		}
	}
	return err
}

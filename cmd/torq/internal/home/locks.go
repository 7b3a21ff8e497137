package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// Lock makes this process the folder's one server, until release is called or it exits.
func (h Home) Lock(ctx context.Context) (release func() error, err error) {
	lock := flock.New(h.path("server.lock"))
	// InUse holds the lock for a moment, too.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		address, _ := h.Address()
		return nil, fmt.Errorf("another server (pid %d) uses %s; stop it with `torq server stop`, or set TORQ_HOME to another folder", address.PID, h)
	} else if err != nil {
		return nil, fmt.Errorf("lock %s: %w", h, err)
	}
	return lock.Close, h.Unpublish()
}

// InUse reports whether a server is alive in the folder.
func (h Home) InUse() (bool, error) {
	lock := flock.New(h.path("server.lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free && err == nil, err
}

// LockStart waits until no other command is starting or replacing the folder's server.
func (h Home) LockStart(ctx context.Context) (release func() error, err error) {
	lock := flock.New(h.path("start.lock"))
	_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	return lock.Close, err
}

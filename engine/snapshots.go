package engine

import (
	"context"
	"errors"
	"io"

	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/store"
)

// HasSnapshot spares a client the upload of what is already stored.
func (e *Engine) HasSnapshot(ctx context.Context, digest string) (stored bool, err error) {
	err = e.store.Read(ctx, func(tx *store.Tx) (err error) {
		stored, err = tx.HasSnapshot(digest)
		return err
	})
	return stored, err
}

// AddSnapshot stores an archive made by source.Pack.
func (e *Engine) AddSnapshot(ctx context.Context, digest string, archive io.Reader) error {
	check := func(r io.Reader) error {
		_, err := source.Scan(r, digest)
		return err
	}
	// An archive is hardly larger than its content, and Scan bounds that.
	archive = io.LimitReader(archive, source.MaxSize+source.MaxSize/8)
	switch err := e.store.AddSnapshot(ctx, digest, archive, check, e.now()); {
	case errors.Is(err, source.ErrTooLarge):
		return failure(ErrTooLarge, "%v", err)
	case errors.Is(err, source.ErrInvalid):
		return failure(ErrInvalid, "%v", err)
	default:
		return err
	}
}

func (e *Engine) snapshotIndex(ctx context.Context, digest string) (source.Index, error) {
	archive, err := e.store.Snapshot(ctx, digest)
	if errors.Is(err, store.ErrNotFound) {
		return source.Index{}, failure(ErrInvalid, "the snapshot %q is not on the server; upload it first", digest)
	} else if err != nil {
		return source.Index{}, err
	}
	return source.Scan(archive, digest)
}

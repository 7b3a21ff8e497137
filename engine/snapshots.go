package engine

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/torq-env/torq/grain"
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
	return e.indexes.get(digest, func() (source.Index, error) {
		archive, err := e.store.Snapshot(ctx, digest)
		if errors.Is(err, store.ErrNotFound) {
			return source.Index{}, failure(ErrInvalid, "the snapshot %q is not on the server; upload it first", digest)
		} else if err != nil {
			return source.Index{}, err
		}
		return source.Scan(archive, digest)
	})
}

// readFile reads a blueprint, or its instructions.
func (e *Engine) readFile(ctx context.Context, at grain.Source) ([]byte, error) {
	index, err := e.snapshotIndex(ctx, at.Snapshot)
	if err != nil {
		return nil, err
	} else if !index.IsFile(at.Path) {
		return nil, missing(index, "the file", at.Path)
	}
	archive, err := e.store.Snapshot(ctx, at.Snapshot)
	if err != nil {
		return nil, err
	}
	text, err := index.ReadFile(archive, at.Path, maxText+1)
	if len(text) > maxText {
		return nil, fmt.Errorf("%s is over the limit of 1 MiB", at.Path)
	}
	return text, err
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/grain/textfile"
	"github.com/torq-env/torq/store"
)

// HasSnapshot reports whether the caller's space has uploaded a snapshot, which spares a client a second upload.
func (e *Engine) HasSnapshot(ctx context.Context, caller Caller, digest string) (bool, error) {
	has, err := readAs(ctx, e, caller, Developer, func(tx *store.Tx) (bool, error) { return tx.HasUpload(caller.Space, digest) })
	if has {
		// The client is about to launch it.
		err = e.store.Write(ctx, func(tx *store.Tx) (err error) {
			has, err = tx.UseUpload(caller.Space, digest, e.now())
			return err
		})
	}
	return has, err
}

// AddSnapshot stores an archive made by source.Pack, for the caller's space.
func (e *Engine) AddSnapshot(ctx context.Context, caller Caller, digest string, archive io.Reader) error {
	if _, err := e.HasSnapshot(ctx, caller, digest); err != nil {
		return err
	}
	if err := e.storeSnapshot(ctx, digest, archive); err != nil {
		return err
	}
	return e.store.Write(ctx, func(tx *store.Tx) error { return tx.AddUpload(caller.Space, digest, e.now()) })
}

// checkUploads keeps a space from launching another's files by their digest.
func checkUploads(tx *store.Tx, space string, snapshots map[string]string) error {
	for _, digest := range snapshots {
		if uploaded, err := tx.HasUpload(space, digest); err != nil || !uploaded {
			return cmp.Or(err, failure(ErrInvalid, "the snapshot %q is not on the server; upload it first", digest))
		}
	}
	return nil
}

func (e *Engine) storeSnapshot(ctx context.Context, digest string, archive io.Reader) error {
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
		if err != nil {
			return source.Index{}, err
		}
		return source.Scan(archive, digest)
	})
}

// readFile reads a blueprint, or its instructions.
func (e *Engine) readFile(ctx context.Context, at grain.Source) ([]byte, error) {
	text, err := e.readStart(ctx, at)
	if len(text) > maxText {
		return nil, fmt.Errorf("%s is over the limit of 1 MiB", at.Path)
	}
	return text, err
}

// readStart reads enough of a file to show that it is over maxText.
func (e *Engine) readStart(ctx context.Context, at grain.Source) ([]byte, error) {
	texts, err := e.readStarts(ctx, at.Snapshot, []string{at.Path})
	return texts[at.Path], err
}

func (e *Engine) readStarts(ctx context.Context, digest string, paths []string) (map[string][]byte, error) {
	index, err := e.snapshotIndex(ctx, digest)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		if !index.IsFile(path) {
			return nil, missingError(index, "the file", path)
		}
	}
	archive, err := e.store.Snapshot(ctx, digest)
	if err != nil {
		return nil, err
	}
	return index.ReadFiles(archive, paths, maxText+1)
}

func validText(text []byte) string {
	return strings.ToValidUTF8(string(textfile.Decode(text)), "\ufffd")
}

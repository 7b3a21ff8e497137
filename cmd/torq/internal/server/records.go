package server

import (
	"context"
	"errors"

	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/store"
)

// openRecords opens the database of a folder that this process occupies.
func openRecords(ctx context.Context, h home.Home) (records *store.Store, closeRecords func() error, err error) {
	address, err := h.DatabaseAddress()
	if err != nil {
		return nil, nil, err
	}
	release, err := store.LockDatabase(ctx, address)
	if err != nil {
		return nil, nil, err
	}
	var key home.Key
	seal, err := store.ReadKeyCheck(ctx, address)
	if err == nil {
		key, err = h.PrepareKey(seal)
	}
	if err == nil {
		records, err = store.Open(ctx, address, key.Bytes)
	}
	if err != nil {
		return nil, nil, errors.Join(err, release())
	}
	return records, func() error { return errors.Join(records.Close(), release()) }, nil
}

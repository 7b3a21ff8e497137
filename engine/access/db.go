package access

import (
	"context"
	"errors"
	"time"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/store"
)

// DB is the store as the engine's packages use it: with one clock, and with helpers that check roles and audit.
type DB struct {
	*store.Store
	Clock func() time.Time
}

// Now returns the time, rounded as the store rounds it.
func (db DB) Now() time.Time { return db.Clock().UTC().Truncate(time.Millisecond) }

// Begin runs a function in a transaction. It is one of DB.Read, DB.Peek and DB.Write.
type Begin = func(context.Context, func(*store.Tx) error) error

// InTx runs do in a transaction that begin opens, and returns its result.
func InTx[T any](ctx context.Context, begin Begin, do func(*store.Tx) (T, error)) (result T, err error) {
	err = begin(ctx, func(tx *store.Tx) (err error) {
		result, err = do(tx)
		return err
	})
	return result, err
}

// As returns a Begin that also checks that the caller has the role in their space, and that the space exists.
func As(begin Begin, caller Caller, role Role) Begin {
	return func(ctx context.Context, do func(*store.Tx) error) error {
		if err := caller.Need(role); err != nil {
			return err
		}
		return begin(ctx, func(tx *store.Tx) error {
			if err := CheckSpaceExists(tx, caller.Space); err != nil {
				return err
			}
			return do(tx)
		})
	}
}

// ReadAs reads for a caller who has the role in their space.
func ReadAs[T any](ctx context.Context, db DB, caller Caller, role Role, do func(*store.Tx) (T, error)) (T, error) {
	return InTx(ctx, As(db.Read, caller, role), do)
}

// Administer writes for an admin of the caller's space, and audits it.
func (db DB) Administer(ctx context.Context, caller Caller, action AuditAction, do func(*store.Tx) error) error {
	return As(db.Write, caller, Admin)(ctx, func(tx *store.Tx) error {
		if err := do(tx); err != nil {
			return err
		}
		return db.audit(tx, caller, action)
	})
}

// CheckSpaceExists fails with ErrNotFound for an unknown space.
func CheckSpaceExists(tx *store.Tx, space string) error {
	exists, err := tx.HasSpace(space)
	if err == nil && !exists && space != AllSpaces {
		return fault.New(fault.ErrNotFound, "there is no space %q; check --space and TORQ_SPACE", space)
	}
	return err
}

// NotFound turns store.ErrNotFound into an error for people, which points to `torq COMMAND list`. It leaves any other
// error alone.
func NotFound(err error, noun, name, command string) error {
	if errors.Is(err, store.ErrNotFound) {
		return fault.New(fault.ErrNotFound, "there is no %s %q; `torq %s list` shows those there are", noun, name, command)
	}
	return err
}

// MapViews converts stored records to views. It takes the error of the read that gave them, and stops at the first
// error.
func MapViews[S, V any](tx *store.Tx, stored []S, err error, view func(*store.Tx, S) (V, error)) ([]V, error) {
	views := make([]V, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		views[i], err = view(tx, stored[i])
	}
	return views, err
}

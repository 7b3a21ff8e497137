package access

import (
	"context"
	"time"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/store"
)

// DB is the store as the engine's packages use it: with one clock, and with helpers that check roles and audit.
type DB struct {
	*store.Store
	Clock func() time.Time
}

// Now is as exact as a stored time.
func (db DB) Now() time.Time { return db.Clock().UTC().Truncate(time.Millisecond) }

// ReadAs reads for a caller who has the role in their space, which must exist.
func ReadAs[T any](ctx context.Context, db DB, caller Caller, role Role, do func(*store.Tx) (T, error)) (result T, err error) {
	if err := caller.Need(role); err != nil {
		return result, err
	}
	err = db.Read(ctx, func(tx *store.Tx) (err error) {
		if err = CheckSpaceExists(tx, caller.Space); err == nil {
			result, err = do(tx)
		}
		return err
	})
	return result, err
}

// Administer writes for an admin of the caller's space, and audits it.
func (db DB) Administer(ctx context.Context, caller Caller, did AuditAction, do func(*store.Tx) error) error {
	return db.writeAsAdmin(ctx, caller, func(tx *store.Tx) error {
		if err := do(tx); err != nil {
			return err
		}
		return db.audit(tx, caller, did)
	})
}

func (db DB) writeAsAdmin(ctx context.Context, caller Caller, do func(*store.Tx) error) error {
	if err := caller.Need(Admin); err != nil {
		return err
	}
	return db.Write(ctx, func(tx *store.Tx) error {
		if err := CheckSpaceExists(tx, caller.Space); err != nil {
			return err
		}
		return do(tx)
	})
}

func CheckSpaceExists(tx *store.Tx, space string) error {
	exists, err := tx.HasSpace(space)
	if err == nil && !exists && space != AllSpaces {
		return fault.New(fault.ErrNotFound, "there is no space %q; check --space and TORQ_SPACE", space)
	}
	return err
}

package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

var errRetry = errors.New("what was found has changed")

// Change locks the environment whose id find returns, runs do, and commits unless that fails. On PostgreSQL other
// environments change concurrently, and find is called again once the lock is held. So find must write nothing, unless
// it creates the environment.
func (s *Store) Change(ctx context.Context, find func(*Tx) (id string, err error), do func(t *Tx, id string) error) error {
	for {
		err := s.transact(ctx, concurrentWrite, func(t *Tx) error {
			if t.concurrent {
				t.batch = &pgx.Batch{}
			}
			id, err := t.findAndLock(find)
			if err != nil {
				return err
			}
			return do(t, id)
		})
		// Start over, since locking a second environment in the same transaction could deadlock.
		if !errors.Is(err, errRetry) {
			return err
		}
	}
}

func (t *Tx) findAndLock(find func(*Tx) (string, error)) (string, error) {
	id, err := find(t)
	if err != nil || !t.concurrent || t.locked == id {
		return id, err
	}
	t.locked, err = get[string](t, `SELECT id FROM environments WHERE id = ? FOR NO KEY UPDATE`, id)
	if err != nil {
		return id, err
	}
	again, err := find(t)
	if err == nil && again != id {
		err = errRetry
	}
	return id, err
}

// lockSubject takes an advisory lock until the transaction ends, for checks that span environments. To avoid deadlocks,
// take locks in this order: launches or a claim's request, then an environment, then holders.
func (t *Tx) lockSubject(subject string) error {
	if !t.concurrent {
		return nil
	}
	if err := t.exec(`SELECT pg_advisory_xact_lock(hashtextextended(?, 0))`, "torq "+subject); err != nil {
		return err
	}
	return t.flush()
}

// holdersLock covers who holds which state.
const holdersLock = "holders"

// LockLaunches keeps other launches out of a space until the transaction ends, so that names and limits hold.
func (t *Tx) LockLaunches(space string) error { return t.lockSubject("launches in " + space) }

package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

var errMoved = errors.New("what was found has changed")

// Change runs do while nothing else writes to the environment that find names, and commits unless it
// fails. On PostgreSQL other environments change meanwhile, and find is asked again once the lock is
// held. So it must write nothing, unless it creates the environment.
func (s *Store) Change(ctx context.Context, find func(*Tx) (id string, err error), do func(t *Tx, id string) error) error {
	for {
		err := s.transact(ctx, writingBeside, func(t *Tx) error {
			if t.beside {
				t.batch = &pgx.Batch{}
			}
			id, err := t.findAndLock(find)
			if err != nil {
				return err
			}
			return do(t, id)
		})
		// A transaction that went on to a second environment could deadlock.
		if !errors.Is(err, errMoved) {
			return err
		}
	}
}

func (t *Tx) findAndLock(find func(*Tx) (string, error)) (string, error) {
	id, err := find(t)
	if err != nil || !t.beside || t.locked == id {
		return id, err
	}
	t.locked, err = get[string](t, `SELECT id FROM environments WHERE id = ? FOR NO KEY UPDATE`, id)
	if err != nil {
		return id, err
	}
	again, err := find(t)
	if err == nil && again != id {
		err = errMoved
	}
	return id, err
}

// lockSubject keeps apart, until they end, the Changes of different environments that look at the same thing. So that none
// deadlocks, locks are taken in this order: launches or a claim's request, an environment, holders.
func (t *Tx) lockSubject(subject string) error {
	if !t.beside {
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

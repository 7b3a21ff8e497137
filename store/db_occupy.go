package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5"
)

const (
	// serversLock is shared by every connection of an open store. A restore or a rotation holds it alone.
	serversLock = writersLock + 1
	// schemaLock, plus the newest schema that a store knows, is shared likewise. A migration from that schema holds it alone.
	schemaLock = writersLock << 16
	// exitGrace is how long a server that has just exited may still seem to be there.
	exitGrace      = 2 * time.Second
	exitGraceCheck = 20 * time.Millisecond
)

// LockDatabase makes this process the one user of a SQLite file, by whatever path that is reached, until release is
// called or it exits. PostgreSQL takes any number.
func LockDatabase(ctx context.Context, address string) (release func() error, err error) {
	if IsPostgres(address) {
		return func() error { return nil }, nil
	}
	// Only a file that exists has a real path. One that exists is not opened, since closing it would drop SQLite's locks.
	if _, err := os.Stat(address); err != nil {
		file, err := os.OpenFile(address, os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return nil, fmt.Errorf("make the database: %w", err)
		}
		file.Close()
	}
	path, err := filepath.EvalSymlinks(address)
	if err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	if free, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the database: %w", err)
	} else if !free {
		return nil, fmt.Errorf("another server uses the database %s, and SQLite takes one at a time; "+
			"stop that one, or give several servers a PostgreSQL database in TORQ_DATABASE_URL", path)
	}
	return lock.Close, ctx.Err()
}

// join has a new connection of an open store wait out a restore, a rotation or an upgrade, and keep others from
// beginning. A server that was cut off meanwhile learns here that its key, or its schema, is the old one.
func (s *Store) join(ctx context.Context, conn *pgx.Conn) error {
	if s.postgres.visiting {
		return nil
	}
	_, err := conn.Exec(ctx, `SELECT pg_advisory_lock_shared($1), pg_advisory_lock_shared($2)`, serversLock, schemaLock+s.newestSchema)
	if err != nil || !s.postgres.keyChecked.Load() {
		return err
	}
	var found edition
	err = conn.QueryRow(ctx, `SELECT (SELECT MAX(version_id) FROM goose_db_version), value FROM settings WHERE name = $1`, keyCheck).
		Scan(&found.Schema, (*[]byte)(&found.Seal))
	if err != nil {
		return err
	} else if err := s.checkSchema(found.Schema); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	} else if !found.Seal.opens(s.sealer) {
		return fmt.Errorf("%w: its sealing key has been rotated; restart this server with the new one", ErrUnavailable)
	}
	return nil
}

// keepOutOlder fails while a server runs that knows no schema past this one, and keeps such servers out until conn's transaction ends.
func keepOutOlder(ctx context.Context, conn *pgx.Conn, schema int64) error {
	for deadline := time.Now().Add(exitGrace); time.Now().Before(deadline); time.Sleep(exitGraceCheck) {
		var alone bool
		if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock($1)`, schemaLock+schema).Scan(&alone); alone || err != nil {
			return classify(err)
		}
	}
	return errors.New("a server of an older torq is using it, and this one would migrate it; stop every server of this database first")
}

var errServed = errors.New("a server is using it; stop every server of this database first")

// writeUnserved is Write for a store that is lent by visit. It fails if any server has the database open, and keeps them out
// while it lasts. On SQLite that is Occupy's job.
func (s *Store) writeUnserved(ctx context.Context, do func(*Tx) error) error {
	for deadline := time.Now().Add(exitGrace); ; time.Sleep(exitGraceCheck) {
		err := s.Write(ctx, func(t *Tx) error {
			if s.postgres != nil {
				// There is no server to hold up, and a slow file may take its time.
				if err := t.exec(`SET LOCAL idle_in_transaction_session_timeout = 0`); err != nil {
					return err
				} else if alone, err := get[bool](t, `SELECT pg_try_advisory_xact_lock(?)`, serversLock); err != nil {
					return err
				} else if !alone {
					return errServed
				}
			}
			return do(t)
		})
		if !errors.Is(err, errServed) || time.Now().After(deadline) {
			return err
		}
	}
}

// visitAlone is visit with a key, for work that no server may run beside.
func visitAlone(ctx context.Context, address, verb string, key []byte, do func(*Store) error) error {
	release, err := LockDatabase(ctx, address)
	if err != nil {
		return err
	}
	defer release() //nolint:errcheck // exiting releases it too
	return visit(address, verb, func(s *Store) (err error) {
		if s.sealer, err = newSealer(key); err != nil {
			return err
		} else if err := s.writeUnserved(ctx, func(*Tx) error { return nil }); err != nil {
			return err
		}
		return do(s)
	})
}

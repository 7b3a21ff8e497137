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
	// serversLock is an advisory lock that every server's connection shares. A restore or a key rotation takes it
	// exclusively.
	serversLock = writersLock + 1
	// Each connection also shares the lock schemaLock+N, where N is its newest schema. A migration from N takes it
	// exclusively.
	schemaLock = writersLock << 16
	// exitGrace is how long the locks of a server that has just exited may linger.
	exitGrace      = 2 * time.Second
	exitGraceCheck = 20 * time.Millisecond
)

// LockDatabase takes an exclusive lock on a SQLite file until release is called or the process exits. It follows
// symbolic links. For PostgreSQL it does nothing.
func LockDatabase(ctx context.Context, address string) (release func() error, err error) {
	if IsPostgres(address) {
		return func() error { return nil }, nil
	}
	// EvalSymlinks needs the file to exist. Never open an existing one: closing it would drop SQLite's POSIX locks.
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

// registerConn takes a new connection's shared locks. So it waits for a restore, a key rotation or an upgrade to end,
// and keeps another from starting. A server that was disconnected during one finds here that its key or schema is
// outdated.
func (s *Store) registerConn(ctx context.Context, conn *pgx.Conn) error {
	if s.postgres.offline {
		return nil
	}
	_, err := conn.Exec(ctx, `SELECT pg_advisory_lock_shared($1), pg_advisory_lock_shared($2)`, serversLock, schemaLock+s.newestSchema)
	if err != nil || !s.postgres.keyChecked.Load() {
		return err
	}
	var found schemaAndKey
	err = conn.QueryRow(ctx, `SELECT (SELECT MAX(version_id) FROM goose_db_version), value FROM settings WHERE name = $1`, keyCheckSetting).
		Scan(&found.Schema, (*[]byte)(&found.KeyCheck))
	if err != nil {
		return err
	} else if err := s.checkSchema(found.Schema); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	} else if !found.KeyCheck.opens(s.sealer) {
		return fmt.Errorf("%w: its sealing key has been rotated; restart this server with the new one", ErrUnavailable)
	}
	return nil
}

// lockOutOlderServers fails while a server runs whose newest schema is this one. Otherwise it keeps such servers out
// until conn's transaction ends.
func lockOutOlderServers(ctx context.Context, conn *pgx.Conn, schema int64) error {
	for deadline := time.Now().Add(exitGrace); time.Now().Before(deadline); time.Sleep(exitGraceCheck) {
		var alone bool
		if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock($1)`, schemaLock+schema).Scan(&alone); alone || err != nil {
			return classify(err)
		}
	}
	return errors.New("a server of an older torq is using it, and this one would migrate it; stop every server of this database first")
}

var errServerRunning = errors.New("a server is using it; stop every server of this database first")

// writeOffline is Write for a store from withRawStore. On PostgreSQL it fails if a server has the database open, and
// keeps servers out while it runs. On SQLite, LockDatabase does that.
func (s *Store) writeOffline(ctx context.Context, do func(*Tx) error) error {
	for deadline := time.Now().Add(exitGrace); ; time.Sleep(exitGraceCheck) {
		err := s.Write(ctx, func(t *Tx) error {
			if s.postgres != nil {
				// No server is waiting, and the backup file may be slow to read.
				if err := t.exec(`SET LOCAL idle_in_transaction_session_timeout = 0`); err != nil {
					return err
				} else if alone, err := get[bool](t, `SELECT pg_try_advisory_xact_lock(?)`, serversLock); err != nil {
					return err
				} else if !alone {
					return errServerRunning
				}
			}
			return do(t)
		})
		if !errors.Is(err, errServerRunning) || time.Now().After(deadline) {
			return err
		}
	}
}

// withExclusiveStore is withRawStore with a key, for work that needs every server stopped.
func withExclusiveStore(ctx context.Context, address, verb string, key []byte, do func(*Store) error) error {
	release, err := LockDatabase(ctx, address)
	if err != nil {
		return err
	}
	defer release() //nolint:errcheck // exiting releases it too
	return withRawStore(address, verb, func(s *Store) (err error) {
		if s.sealer, err = newSealer(key); err != nil {
			return err
		} else if err := s.writeOffline(ctx, func(*Tx) error { return nil }); err != nil {
			return err
		}
		return do(s)
	})
}

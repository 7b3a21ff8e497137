// Package store keeps torq's records in SQLite, in SQL that PostgreSQL also takes.
//
// All access goes through Read or Write, each one transaction. There is a single writer, whose
// transactions take the database's lock at once. Whatever may hold a secret is sealed on its way in.
package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	_ "github.com/mattn/go-sqlite3" // registers the driver
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNotFound reports that no such record exists.
var ErrNotFound = errors.New("not found")

// Store is an open database.
type Store struct {
	writer, readers *sqlx.DB
	sealer          sealer
}

// Open opens or creates the database at an absolute path, and brings its schema up to date.
// The key has KeySize bytes.
func Open(ctx context.Context, path string, key []byte) (*Store, error) {
	sealer, err := newSealer(key)
	if err != nil {
		return nil, err
	}
	// SQLite would make the file readable by all, and its journal takes after the file.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		file.Close()
	}
	s := &Store{sealer: sealer}
	if s.writer, err = connect(path, "_txlock=immediate&_journal_mode=WAL&_synchronous=FULL&_foreign_keys=on"); err != nil {
		return nil, err
	}
	s.writer.SetMaxOpenConns(1)
	if s.readers, err = connect(path, "_query_only=on"); err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	s.readers.SetMaxOpenConns(8)
	s.readers.SetMaxIdleConns(8)
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open database %s: %w", path, err), s.Close())
	}
	return s, nil
}

func connect(path, options string) (*sqlx.DB, error) {
	address := url.URL{Scheme: "file", Path: path, RawQuery: options + "&_busy_timeout=10000"}
	return sqlx.Open("sqlite3", address.String())
}

func (s *Store) prepare(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.writer.DB, files)
	if err != nil {
		return err
	}
	current, newest, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > newest {
		return fmt.Errorf("a newer torq wrote it (schema %d, and this torq knows %d); upgrade torq", current, newest)
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	if err := s.migrateJobs(ctx); err != nil {
		return err
	}
	return s.Write(ctx, func(t *Tx) error { return errors.Join(t.checkKey(), t.dropBrokenUploads()) })
}

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.readers.Close(), s.writer.Close()) }

// Read runs do on one consistent view of the database.
func (s *Store) Read(ctx context.Context, do func(*Tx) error) error {
	return s.transact(ctx, s.readers, do)
}

// Write runs do, and commits unless it fails. do must not call Write.
func (s *Store) Write(ctx context.Context, do func(*Tx) error) error {
	return s.transact(ctx, s.writer, do)
}

func (s *Store) transact(ctx context.Context, db *sqlx.DB, do func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Transactions are short. One that a caller's hang-up could cut would leave its outcome in doubt.
	ctx = context.WithoutCancel(ctx)
	tx, err := db.BeginTxx(ctx, nil)
	if err != nil {
		return fmt.Errorf("begin transaction: %w", err)
	}
	defer tx.Rollback() //nolint:errcheck // fails only after a commit
	if err := do(&Tx{ctx: ctx, tx: tx, sealer: s.sealer}); err != nil {
		return err
	}
	return tx.Commit()
}

// Tx is a transaction.
type Tx struct {
	ctx    context.Context
	tx     *sqlx.Tx
	sealer sealer
}

func (t *Tx) exec(query string, args ...any) error {
	_, err := t.tx.ExecContext(t.ctx, t.tx.Rebind(query), args...)
	return err
}

func get[T any](t *Tx, query string, args ...any) (T, error) {
	var row T
	err := t.tx.GetContext(t.ctx, &row, t.tx.Rebind(query), args...)
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrNotFound
	}
	return row, err
}

func all[T any](t *Tx, query string, args ...any) ([]T, error) {
	var rows []T
	err := t.tx.SelectContext(t.ctx, &rows, t.tx.Rebind(query), args...)
	return rows, err
}

// first takes the one row of a list.
func first[T any](rows []T, err error) (row T, _ error) {
	if err != nil || len(rows) == 0 {
		return row, cmp.Or(err, ErrNotFound)
	}
	return rows[0], nil
}

// NewID returns twelve lower-case letters and digits, the first a letter, fit for host and bucket names.
func NewID() string {
	for {
		if id := strings.ToLower(rand.Text()[:12]); id[0] >= 'a' {
			return id
		}
	}
}

// millis is a time as it is stored.
type millis int64

func toMillis(t time.Time) millis {
	if t.IsZero() {
		return 0
	}
	return millis(t.UnixMilli())
}

func (m millis) time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m)).UTC()
}

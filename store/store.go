package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/torq-env/torq/grain/lifecycle"
)

// ErrNotFound reports that no such record exists.
var ErrNotFound = errors.New("not found")

type Store struct {
	writer, readers *sqlx.DB
	sealer          sealer
	// name is for messages, and has no password.
	name string
	// newestSchema is that of this torq's last migration.
	newestSchema int64
	// postgres is nil on SQLite.
	postgres *postgres
	// states caches for Environment, and records for Instances.
	states  cache[lifecycle.Instance]
	records cache[Instance]
	// revisions caches each environment's current revision, as a set of one whose sequence is the revision's number.
	revisions cache[Revision]
}

// Open opens a database and brings its schema up to date. The address is a PostgreSQL URL, or the
// absolute path of a SQLite file, which is made if it is missing. The key has KeySize bytes.
func Open(ctx context.Context, address string, key []byte) (*Store, error) {
	sealer, err := newSealer(key)
	if err != nil {
		return nil, err
	}
	s, err := connect(address)
	if err != nil {
		return nil, err
	}
	s.sealer = sealer
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open database %s: %w", s.name, err), s.Close())
	}
	return s, nil
}

func connect(address string) (*Store, error) {
	newest, err := newestSchema()
	if err != nil {
		return nil, err
	}
	dial := connectSQLite
	if IsPostgres(address) {
		dial = connectPostgres
	}
	s, err := dial(address)
	if err == nil {
		s.newestSchema = newest
	}
	return s, err
}

func (s *Store) Close() error { return errors.Join(s.readers.Close(), s.writer.Close()) }

// Shared is true if other servers may be using the database too.
func (s *Store) Shared() bool { return s.postgres != nil }

// Now is the time by the database's clock.
func (s *Store) Now() time.Time {
	if s.postgres == nil {
		return time.Now()
	}
	return s.postgres.clock.now()
}

// txMode says whether a transaction writes, and whether others may write at the same time.
type txMode int

const (
	readOnly txMode = iota
	// concurrentWrite is for a transaction that locks what it reads, or reads nothing.
	concurrentWrite
	exclusiveWrite
)

// Read runs do on one consistent view of the database.
func (s *Store) Read(ctx context.Context, do func(*Tx) error) error {
	return s.transact(ctx, readOnly, do)
}

// Peek is Read without a transaction: cheaper, but its queries may see different moments. do may be called twice.
func (s *Store) Peek(ctx context.Context, do func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := do(&Tx{ctx: context.WithoutCancel(ctx), store: s, queries: s.readers}); !errors.Is(err, ErrUnavailable) {
		return err
	}
	// The pooled connection may have died in a restart of the database.
	return s.Read(ctx, do)
}

// Write runs do while nothing else writes, and commits unless it fails. do must not call Write or Change.
func (s *Store) Write(ctx context.Context, do func(*Tx) error) error {
	return s.transact(ctx, exclusiveWrite, do)
}

func (s *Store) transact(ctx context.Context, mode txMode, do func(*Tx) error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer func() { noteOutage(ctx, err) }()
	// Transactions are short, and one that was cancelled during its commit would have an unknown outcome.
	t, err := s.begin(context.WithoutCancel(ctx), mode)
	if err != nil {
		return err
	}
	if t.conn != nil {
		defer t.conn.Close()
	}
	defer t.tx.Rollback() //nolint:errcheck // fails only after a commit
	if s.postgres != nil && mode != readOnly {
		if err := s.postgres.lockWriter(t, mode); err != nil {
			return err
		}
	}
	if err := do(t); err != nil {
		return err
	}
	if err := t.writeTouched(); err != nil {
		return err
	} else if err := t.flush(); err != nil {
		return err
	} else if err := t.tx.Commit(); err != nil {
		return classify(err)
	}
	for _, write := range t.cacheWrites {
		write()
	}
	return nil
}

func (s *Store) begin(ctx context.Context, mode txMode) (*Tx, error) {
	db := s.writer
	if mode == readOnly {
		db = s.readers
	}
	t := &Tx{ctx: ctx, store: s, concurrent: s.postgres != nil && mode == concurrentWrite}
	// After a failover, a reader may still be on the old primary, and see commits that were lost.
	t.skipCache = s.postgres != nil && mode == readOnly
	var err error
	if s.postgres == nil {
		t.tx, err = db.BeginTxx(ctx, nil)
	} else {
		t.conn, t.tx, err = beginOnPostgres(ctx, db, mode)
	}
	t.queries = t.tx
	return t, classify(err)
}

// NewID returns twelve lower-case letters and digits, the first a letter, fit for host and bucket names.
func NewID() string {
	for {
		if id := strings.ToLower(rand.Text()[:12]); id[0] >= 'a' {
			return id
		}
	}
}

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

// Store is an open database.
type Store struct {
	writer, readers *sqlx.DB
	sealer          sealer
	// name is for messages, and has no password.
	name string
	// newestSchema is that of this torq's last migration.
	newestSchema int64
	// postgres is nil on SQLite.
	postgres *postgres
	// states and records are what Environment and Instances last read.
	states  listings[lifecycle.Instance]
	records listings[Instance]
	// revisions has a list of one for each environment, with its number for a sequence.
	revisions listings[Revision]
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
	knows, err := newestSchema()
	if err != nil {
		return nil, err
	}
	dial := connectSQLite
	if IsPostgres(address) {
		dial = connectPostgres
	}
	s, err := dial(address)
	if err == nil {
		s.newestSchema = knows
	}
	return s, err
}

// Close closes the database.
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

// access is what a transaction may do, and beside which others.
type access int

const (
	reading access = iota
	// writingBeside is for a transaction that locks what it reads, or reads nothing.
	writingBeside
	writingAlone
)

// Read runs do on one consistent view of the database.
func (s *Store) Read(ctx context.Context, do func(*Tx) error) error {
	return s.transact(ctx, reading, do)
}

// Peek is a cheaper Read, for queries that need not see the same moment. do may be called twice.
func (s *Store) Peek(ctx context.Context, do func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := do(&Tx{ctx: context.WithoutCancel(ctx), store: s, queries: s.readers}); !errors.Is(err, ErrUnavailable) {
		return err
	}
	// The connection may have been one that a restart left behind.
	return s.Read(ctx, do)
}

// Write runs do while nothing else writes, and commits unless it fails. do must not call Write or Change.
func (s *Store) Write(ctx context.Context, do func(*Tx) error) error {
	return s.transact(ctx, writingAlone, do)
}

func (s *Store) transact(ctx context.Context, access access, do func(*Tx) error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer func() { noteOutage(ctx, err) }()
	// Transactions are short. One that a caller's hang-up could cut would leave its outcome in doubt.
	t, err := s.begin(context.WithoutCancel(ctx), access)
	if err != nil {
		return err
	}
	if t.conn != nil {
		defer t.conn.Close()
	}
	defer t.tx.Rollback() //nolint:errcheck // fails only after a commit
	if s.postgres != nil && access != reading {
		if err := s.postgres.admit(t, access); err != nil {
			return err
		}
	}
	if err := do(t); err != nil {
		return err
	}
	if err := t.stampTouched(); err != nil {
		return err
	} else if err := t.flush(); err != nil {
		return err
	} else if err := t.tx.Commit(); err != nil {
		return classify(err)
	}
	for _, keep := range t.loads {
		keep()
	}
	return nil
}

func (s *Store) begin(ctx context.Context, access access) (*Tx, error) {
	db := s.writer
	if access == reading {
		db = s.readers
	}
	t := &Tx{ctx: ctx, store: s, beside: s.postgres != nil && access == writingBeside}
	// A reader may still be on the old primary of a failover, which has changes that were lost.
	t.keepsNoLoads = s.postgres != nil && access == reading
	var err error
	if s.postgres == nil {
		t.tx, err = db.BeginTxx(ctx, nil)
	} else {
		t.conn, t.tx, err = beginOnPostgres(ctx, db, access)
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

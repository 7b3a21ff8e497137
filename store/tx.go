package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jmoiron/sqlx"
)

// Tx is a transaction. Its methods are the engine's queries, and those that read one record fail with ErrNotFound unless
// they say otherwise.
type Tx struct {
	ctx   context.Context
	store *Store
	// queries is tx, or in a Peek the pool.
	queries sqlx.ExtContext
	tx      *sqlx.Tx
	// beside is true while others write too, and locked is then the id of the environment that it has to itself.
	beside bool
	locked string
	// conn is tx's connection to PostgreSQL. batch, which only a Change there has, is the writes that wait for it.
	conn  *sqlx.Conn
	batch *pgx.Batch
	// err is the first failure to send a batch or to encode a value. Every later query and the commit return it.
	err error
	// touched are the instances that have yet to be stamped.
	touched []string
	// hasSetCapturedSecrets is true once it has stored any.
	hasSetCapturedSecrets bool
	// loads keep what it has read, once it has committed.
	loads        []func()
	keepsNoLoads bool
}

// bind spells a query's parameters for its database. SQLite would plan a cached statement again at each use if
// it could see a parameter's value, which took a third of a busy server's time.
func (t *Tx) bind(query string) string {
	if t.queries.DriverName() == "sqlite3" {
		return strings.ReplaceAll(query, "?", "ifnull(?, NULL)")
	}
	return t.queries.Rebind(query)
}

func (t *Tx) exec(query string, args ...any) error {
	if t.err != nil {
		return t.err
	} else if t.batch != nil {
		return t.hold(t.bind(query), storable(args))
	}
	_, err := t.queries.ExecContext(t.ctx, t.bind(query), storable(args)...)
	return classify(err)
}

// execEach runs queries that take the same one argument, until one fails.
func (t *Tx) execEach(arg string, queries ...string) error {
	for _, query := range queries {
		if err := t.exec(query, arg); err != nil {
			return err
		}
	}
	return nil
}

func get[T any](t *Tx, query string, args ...any) (T, error) {
	var row T
	if err := t.flush(); err != nil {
		return row, err
	}
	err := sqlx.GetContext(t.ctx, t.queries, &row, t.bind(query), storable(args)...)
	if errors.Is(err, sql.ErrNoRows) {
		return row, ErrNotFound
	}
	return row, classify(err)
}

func all[T any](t *Tx, query string, args ...any) ([]T, error) {
	if err := t.flush(); err != nil {
		return nil, err
	}
	var rows []T
	err := sqlx.SelectContext(t.ctx, t.queries, &rows, t.bind(query), storable(args)...)
	return rows, classify(err)
}

// allRecords is [all] for a struct that has a time.Time, a []string or a []grain.Step. It never returns nil.
func allRecords[T any](t *Tx, query string, args ...any) ([]T, error) {
	found := []T{}
	if err := t.flush(); err != nil {
		return found, err
	}
	rows, err := t.queries.QueryContext(t.ctx, t.bind(query), storable(args)...)
	if err != nil {
		return found, classify(err)
	}
	defer rows.Close()
	err = sqlx.StructScan(decodingRows{rows}, &found)
	return found, classify(cmp.Or(err, rows.Err()))
}

// orZero turns ErrNotFound into the zero value.
func orZero[T any](value T, err error) (T, error) {
	if errors.Is(err, ErrNotFound) {
		return value, nil
	}
	return value, err
}

// first returns the first row, or ErrNotFound.
func first[T any](rows []T, err error) (row T, _ error) {
	if err != nil || len(rows) == 0 {
		return row, cmp.Or(err, ErrNotFound)
	}
	return rows[0], nil
}

// storable replaces what PostgreSQL refuses in a text. A tool's last words may be any bytes, and its result must still be taken.
func storable(args []any) []any {
	for i, arg := range args {
		value := reflect.ValueOf(arg)
		if value.Kind() != reflect.String {
			continue
		}
		if text := value.String(); !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			args[i] = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
		}
	}
	return args
}

// marks spells a list of one or more parameters.
func marks(count int) string { return "?" + strings.Repeat(", ?", count-1) }

func appendTexts(args []any, texts []string) []any {
	for _, text := range texts {
		args = append(args, text)
	}
	return args
}

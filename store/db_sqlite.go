package store

import (
	"errors"
	"net/url"
	"os"

	"github.com/jmoiron/sqlx"
	_ "github.com/mattn/go-sqlite3" // registers the driver
)

// connectSQLite has a single writer, whose transactions take the database's lock at once.
func connectSQLite(path string) (s *Store, err error) {
	// SQLite would create the file world-readable, and its journal inherits the file's mode.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		file.Close()
	}
	s = &Store{name: path}
	if s.writer, err = sqlitePool(path, 1, "_txlock=immediate&_journal_mode=WAL&_synchronous=FULL&_foreign_keys=on"); err != nil {
		return nil, err
	}
	if s.readers, err = sqlitePool(path, 8, "_query_only=on"); err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	return s, nil
}

func sqlitePool(path string, size int, options string) (*sqlx.DB, error) {
	address := url.URL{Scheme: "file", Path: path, RawQuery: options + "&_busy_timeout=10000&_stmt_cache_size=128"}
	db, err := sqlx.Open("sqlite3", address.String())
	if err == nil {
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
	}
	return db, err
}

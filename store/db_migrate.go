package store

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"regexp"
	"testing/fstest"

	"github.com/jackc/pgx/v5"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

func newestSchema() (int64, error) {
	files, err := migrationFiles.ReadDir("migrations")
	if err != nil {
		return 0, err
	}
	newest, err := goose.NumericComponent(files[len(files)-1].Name())
	return max(newest, migration17().Version), err
}

func (s *Store) prepare(ctx context.Context) error {
	if err := s.migrate(ctx, s.newestSchema); err != nil {
		return classify(err)
	}
	return s.Write(ctx, func(t *Tx) error {
		if s.postgres != nil {
			s.postgres.keyChecked.Store(true)
		}
		if err := t.checkKey(); err != nil {
			return err
		}
		return t.dropStaleUploads(s.staleUploadCutoff())
	})
}

// migrate migrates up to a schema version. Servers that start together take turns.
func (s *Store) migrate(ctx context.Context, upTo int64) error {
	if s.postgres == nil {
		if _, err := s.verify(ctx); err != nil {
			return err
		}
		return s.runMigrations(ctx, upTo)
	}
	return s.postgres.blockWriters(ctx, func(conn *pgx.Conn) error {
		found, err := s.verify(ctx)
		if err != nil || found.Schema >= upTo {
			return err
		}
		return lockOutOlderServers(ctx, conn, found.Schema)
	}, func() error { return s.runMigrations(ctx, upTo) })
}

func (s *Store) runMigrations(ctx context.Context, upTo int64) error {
	migrations, err := s.migrations()
	if err != nil {
		return err
	}
	if _, err := migrations.UpTo(ctx, upTo); err != nil {
		return err
	}
	return s.migrateJobs(ctx)
}

func (s *Store) migrations() (*goose.Provider, error) {
	files, err := fs.Sub(migrationFiles, "migrations")
	if err != nil {
		return nil, err
	} else if s.postgres == nil {
		return goose.NewProvider(goose.DialectSQLite3, s.writer.DB, files, goose.WithGoMigrations(migration17()))
	}
	names, err := fs.Glob(files, "*.sql")
	translated := fstest.MapFS{}
	for _, name := range names {
		text, readErr := fs.ReadFile(files, name)
		translated[name], err = &fstest.MapFile{Data: withPostgresTypes(text)}, errors.Join(err, readErr)
	}
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectPostgres, s.writer.DB, translated, goose.WithGoMigrations(migration17()))
}

var textType, integerType = regexp.MustCompile(`\bTEXT\b`), regexp.MustCompile(`\bINTEGER\b`)

// withPostgresTypes gives a migration's types the meaning that they have in SQLite: texts sort by their bytes, and
// integers have 64 bits.
func withPostgresTypes(migration []byte) []byte {
	return integerType.ReplaceAll(textType.ReplaceAll(migration, []byte(`TEXT COLLATE "C"`)), []byte("BIGINT"))
}

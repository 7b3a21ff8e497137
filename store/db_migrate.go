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
		return t.dropBrokenUploads(s.brokenBefore())
	})
}

// migrate has servers that start together take turns.
func (s *Store) migrate(ctx context.Context, upTo int64) error {
	if s.postgres == nil {
		if _, err := s.examine(ctx); err != nil {
			return err
		}
		return s.migrateAlone(ctx, upTo)
	}
	return s.postgres.holdWriters(ctx, func(conn *pgx.Conn) error {
		found, err := s.examine(ctx)
		if err != nil || found.Schema >= upTo {
			return err
		}
		return keepOutOlder(ctx, conn, found.Schema)
	}, func() error { return s.migrateAlone(ctx, upTo) })
}

func (s *Store) migrateAlone(ctx context.Context, upTo int64) error {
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

// withPostgresTypes gives a migration's types the meaning that they have in SQLite: texts sort by their bytes, and integers have 64 bits.
func withPostgresTypes(migration []byte) []byte {
	return integerType.ReplaceAll(textType.ReplaceAll(migration, []byte(`TEXT COLLATE "C"`)), []byte("BIGINT"))
}

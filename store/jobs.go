package store

import (
	"context"
	"database/sql"
	"log/slog"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

// Jobs is River's client, which does the background work.
type Jobs = river.Client[*sql.Tx]

// NewJobs returns a client whose jobs are rows of this database.
func (s *Store) NewJobs(config *river.Config) (*Jobs, error) {
	return river.NewClient(riversqlite.New(s.writer.DB), config)
}

// Enqueue adds a job if the transaction commits. Its arguments are not sealed.
func (t *Tx) Enqueue(jobs *Jobs, args river.JobArgs) error {
	_, err := jobs.InsertTx(t.ctx, t.tx.Tx, args, nil)
	return err
}

func (s *Store) migrateJobs(ctx context.Context) error {
	migrator, err := rivermigrate.New(riversqlite.New(s.writer.DB), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	return err
}

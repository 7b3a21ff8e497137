package store

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

// Jobs is River's client, which does the background work.
type Jobs = river.Client[*sql.Tx]

// NewJobs returns a client whose jobs are rows of this database.
func (s *Store) NewJobs(config *river.Config) (*Jobs, error) {
	return river.NewClient(s.jobsDriver(), config)
}

// Enqueue adds a job if the transaction commits. Its arguments are not sealed.
func (t *Tx) Enqueue(jobs *Jobs, args river.JobArgs) error {
	if err := t.flush(); err != nil {
		return err
	}
	_, err := jobs.InsertTx(t.ctx, t.tx.Tx, args, nil)
	return classify(err)
}

func (s *Store) jobsDriver() riverdriver.Driver[*sql.Tx] {
	if s.postgres != nil {
		return riverdatabasesql.New(s.writer.DB)
	}
	return riversqlite.New(s.writer.DB)
}

func (s *Store) migrateJobs(ctx context.Context) error {
	migrator, err := rivermigrate.New(s.jobsDriver(), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	return err
}

// Periodic schedules a job to run when a server starts, and then at an interval.
func Periodic(every time.Duration, job river.JobArgs) *river.PeriodicJob {
	insert := func() (river.JobArgs, *river.InsertOpts) { return job, nil }
	return river.NewPeriodicJob(river.PeriodicInterval(every), insert, &river.PeriodicJobOpts{RunOnStart: true})
}

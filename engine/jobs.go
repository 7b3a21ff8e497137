package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"github.com/torq-env/torq/store"
)

const (
	// jobTimeout is also how long a job that a dead server held waits to be run again.
	jobTimeout = 10 * time.Minute
	// jobWorkers is how many jobs of one queue run at once.
	jobWorkers = 8
)

// prepareJobs says which background work there is. None is on a launch's path, and none is a deadline.
func (e *Engine) prepareJobs() (err error) {
	config := &river.Config{
		Workers:      river.NewWorkers(),
		Queues:       map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: jobWorkers}},
		PeriodicJobs: []*river.PeriodicJob{store.Periodic(pruneEvery, pruneJob{})},
		// On SQLite River's listener is a quicker poll, which was most of an idle server's work.
		PollOnly: true, FetchCooldown: time.Millisecond, FetchPollInterval: 500 * time.Millisecond,
		JobTimeout: jobTimeout, RescueStuckJobsAfter: jobTimeout,
		Logger: slog.New(warningsOnly{e.config.Log.Handler()}),
	}
	river.AddWorker(config.Workers, river.WorkFunc(e.workPruning))
	e.Notify.AddJobs(config)
	e.Catalog.AddJobs(config, e.config.SyncEvery)
	e.jobs, err = e.db.NewJobs(config)
	e.Notify.Jobs, e.Catalog.Jobs = e.jobs, e.jobs
	return err
}

// workJobs works until ctx ends, and then waits for the jobs that it interrupted.
func (e *Engine) workJobs(ctx context.Context) {
	for ctx.Err() == nil {
		if err := e.jobs.Start(ctx); err == nil {
			<-e.jobs.Stopped()
			return
		} else if ctx.Err() == nil {
			e.config.Log.Error("cannot start the background work; trying again", "error", err)
		}
		select {
		case <-time.After(5 * time.Second):
		case <-ctx.Done():
		}
	}
}

// warningsOnly drops River's routine log lines.
type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

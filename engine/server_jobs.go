package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
)

const (
	// jobTimeout is also how long a job that a dead server held waits to be run again.
	jobTimeout = 10 * time.Minute
	// jobWorkers is how many jobs of one queue run at once. Slow repositories hold up no message.
	jobWorkers = 8
)

// prepareJobs says which background work there is. None is on a launch's path, and none is a deadline.
func (e *Engine) prepareJobs() (err error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(e.workSync))
	river.AddWorker(workers, river.WorkFunc(e.workSyncAll))
	river.AddWorker(workers, river.WorkFunc(e.workDelivery))
	river.AddWorker(workers, river.WorkFunc(e.workPruning))
	e.jobs, err = e.store.NewJobs(&river.Config{
		Workers: workers,
		Queues:  map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: jobWorkers}, syncQueue: {MaxWorkers: jobWorkers}},
		PeriodicJobs: []*river.PeriodicJob{river.NewPeriodicJob(river.PeriodicInterval(e.config.SyncEvery),
			func() (river.JobArgs, *river.InsertOpts) { return syncAllJob{}, nil }, &river.PeriodicJobOpts{RunOnStart: true}), pruningSchedule()},
		// On SQLite River's listener is a quicker poll, which was most of an idle server's work.
		PollOnly: true, FetchCooldown: time.Millisecond, FetchPollInterval: 500 * time.Millisecond,
		JobTimeout: jobTimeout, RescueStuckJobsAfter: jobTimeout,
		Logger: slog.New(warningsOnly{e.config.Log.Handler()}),
	})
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

package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/store"
)

const sweepEvery = 500 * time.Millisecond

// Run sweeps, does the background work, and keeps in touch with the database's other servers, until ctx ends.
func (e *Engine) Run(ctx context.Context) {
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { e.workJobs(ctx) })
	background.Go(func() { e.Sources.KeepPruningMirrors(ctx) })
	background.Go(func() { e.db.Relay(ctx, e.Changes.Wake) })
	e.Envs.Downtime.Start()
	tick := time.Tick(sweepEvery)
	for wasDown := false; ; {
		err := e.Sweep(ctx)
		down := errors.Is(err, store.ErrUnavailable)
		if err != nil && ctx.Err() == nil && (!down || !wasDown) {
			e.config.Log.Error("the sweep failed", "error", err)
		} else if err == nil && wasDown {
			e.config.Log.Info("the database is back")
		}
		wasDown = down
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

// Sweep handles every deadline that is due: expiries and their warnings, leases and retries. It also refreshes the
// reasons why queued runs wait.
func (e *Engine) Sweep(ctx context.Context) error {
	due, err := access.InTx(ctx, e.db.Read, func(tx *store.Tx) ([]string, error) { return tx.DueEnvironments(e.db.Now()) })
	e.Envs.Downtime.RecordOutage(err)
	e.Envs.Downtime.Heartbeat(e.db.Now(), e.config.Lease)
	for _, id := range due {
		if _, failed := e.Envs.Change(ctx, event.ByID(id), func(event.Event) error { return nil }); failed != nil {
			err = errors.Join(err, fmt.Errorf("environment %s: %w", id, failed))
		}
	}
	// These are independent, so one that fails does not hold up the others.
	return errors.Join(err, e.Notify.WarnOfExpiry(ctx), e.Agents.RefreshWaits(ctx))
}

const (
	// jobTimeout is also how long a job that a dead server held waits to be run again.
	jobTimeout = 10 * time.Minute
	// jobWorkers is how many jobs of one queue run at once.
	jobWorkers = 8
)

// prepareJobs registers the background jobs. Launches and deadlines never depend on one.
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

package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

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
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	for wasAway := false; ; {
		err := e.Sweep(ctx)
		away := errors.Is(err, store.ErrUnavailable)
		if err != nil && ctx.Err() == nil && (!away || !wasAway) {
			e.config.Log.Error("the sweep failed", "error", err)
		} else if err == nil && wasAway {
			e.config.Log.Info("the database is back")
		}
		wasAway = away
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// Sweep looks at every environment that has a deadline due: an expiry or its warning, a lease or a retry.
// It also keeps current what queued grains say of their agents.
func (e *Engine) Sweep(ctx context.Context) error {
	var due []string
	err := e.db.Read(ctx, func(tx *store.Tx) (err error) {
		due, err = tx.DueEnvironments(e.db.Now())
		return err
	})
	e.Envs.Downtime.RecordOutage(err)
	e.Envs.Downtime.Heartbeat(e.db.Now(), e.config.Lease)
	for _, id := range due {
		if _, failed := e.Envs.Change(ctx, event.ByID(id), func(event.Event) error { return nil }); failed != nil {
			err = errors.Join(err, fmt.Errorf("environment %s: %w", id, failed))
		}
	}
	return errors.Join(err, e.Notify.WarnOfExpiry(ctx), e.Agents.RefreshWaits(ctx))
}

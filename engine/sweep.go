package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/torq-env/torq/store"
)

const (
	sweepEvery = 500 * time.Millisecond
	// asleep is a gap between sweeps that only a suspended machine explains.
	asleep = 10 * time.Second
)

// Run sweeps, and does the background work, until ctx ends.
func (e *Engine) Run(ctx context.Context) {
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { e.workJobs(ctx) })
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	for last := time.Now().UnixMilli(); ; {
		var err error
		if time.Now().UnixMilli()-last > asleep.Milliseconds() {
			err = e.forgiveDowntime(ctx)
		}
		if err = errors.Join(err, e.Sweep(ctx)); err != nil && ctx.Err() == nil {
			e.config.Log.Error("the sweep failed", "error", err)
		}
		last = time.Now().UnixMilli()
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
	err := e.store.Read(ctx, func(tx *store.Tx) (err error) {
		due, err = tx.DueEnvironments(e.now())
		return err
	})
	for _, id := range due {
		if _, failed := e.change(ctx, byID(id), func(event) error { return nil }); failed != nil {
			err = errors.Join(err, fmt.Errorf("environment %s: %w", id, failed))
		}
	}
	return errors.Join(err, e.warnOfExpiry(ctx), e.explainWaits(ctx))
}

// forgiveDowntime gives every agent a whole lease to renew in, since none could while the server was away.
func (e *Engine) forgiveDowntime(ctx context.Context) error {
	return e.store.Write(ctx, func(tx *store.Tx) error { return tx.ExtendLeases(e.now().Add(e.config.Lease)) })
}

// Load is what a server would leave undone if it stopped.
type Load struct {
	// Live lists the environments, of all spaces, that have not ended.
	Live []LiveEnvironment
	// Runs counts those that are queued or under way.
	Runs int
	// RunsHere counts those of them that the built-in agent holds, and RunsElsewhere those that other agents do.
	RunsHere, RunsElsewhere int
}

// LiveEnvironment names an environment and its expiry, which is zero for never.
type LiveEnvironment struct {
	ID, Name, Status string
	ExpiresAt        time.Time
}

// Load reports the server's load.
func (e *Engine) Load(ctx context.Context) (load Load, err error) {
	err = e.store.Read(ctx, func(tx *store.Tx) error {
		live, err := tx.LiveEnvironments()
		if err != nil {
			return err
		}
		for _, env := range live {
			load.Live = append(load.Live, LiveEnvironment(env))
		}
		runs, err := tx.CountRuns(LocalAgent, e.now())
		load.Runs, load.RunsHere, load.RunsElsewhere = runs.Queued+runs.Here+runs.Elsewhere, runs.Here, runs.Elsewhere
		return err
	})
	return load, err
}

package engine

import (
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/torq-env/torq/store"
)

const (
	// DefaultRetention is how long an ended environment keeps its logs, plans and snapshots.
	DefaultRetention = 30 * 24 * time.Hour
	// MinRetention leaves an upload the time to be launched.
	MinRetention = time.Hour
	// Forever is the retention that removes nothing.
	Forever time.Duration = -1

	retentionSetting = "retention"
	pruneEvery       = time.Hour
)

// SetRetention sets how long ended environments keep their logs, plans and snapshots. It holds for every server of the
// database until it is set again, so a server that starts without the setting never removes what another was told to keep.
func (e *Engine) SetRetention(ctx context.Context, retention time.Duration) error {
	return e.db.Write(ctx, func(tx *store.Tx) error {
		_, err := readRetention(tx)
		return errors.Join(err, tx.SetSetting(retentionSetting, retention.String()))
	})
}

func readRetention(tx *store.Tx) (time.Duration, error) {
	text, err := tx.Setting(retentionSetting, DefaultRetention.String())
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(text)
}

// prune removes what has outlived the retention.
func (e *Engine) prune(ctx context.Context) error {
	var retention time.Duration
	err := e.db.Write(ctx, func(tx *store.Tx) (err error) {
		retention, err = readRetention(tx)
		return err
	})
	if err != nil || retention == Forever {
		return err
	}
	now := e.db.Now()
	return e.db.Prune(ctx, now.Add(-retention), now)
}

// pruneJob is tried once: the next hour's takes up what it left.
type pruneJob struct{}

func (pruneJob) Kind() string                 { return "prune" }
func (pruneJob) InsertOpts() river.InsertOpts { return river.InsertOpts{MaxAttempts: 1} }

func (e *Engine) workPruning(ctx context.Context, _ *river.Job[pruneJob]) error {
	if err := e.prune(ctx); err != nil && ctx.Err() == nil {
		e.config.Log.Error("cannot remove old logs, plans and snapshots", "error", err)
	}
	return nil
}

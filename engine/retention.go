package engine

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/store"
)

const (
	// DefaultRetention is how long an ended environment keeps its logs, plans and snapshots.
	DefaultRetention = 30 * 24 * time.Hour
	// MinRetention keeps an uploaded snapshot long enough for its launch.
	MinRetention = time.Hour
	// Forever is the retention that removes nothing.
	Forever time.Duration = -1

	retentionSetting = "retention"
	pruneEvery       = time.Hour
)

// SetRetention sets how long ended environments keep their logs, plans and snapshots. The setting is stored, so it
// holds for every server of the database, including one that starts without the flag.
func (e *Engine) SetRetention(ctx context.Context, retention time.Duration) error {
	return e.db.Write(ctx, func(tx *store.Tx) error {
		if _, err := readRetention(tx); err != nil {
			return err
		}
		return tx.SetSetting(retentionSetting, retention.String())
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
	retention, err := access.InTx(ctx, e.db.Write, readRetention)
	if err != nil || retention == Forever {
		return err
	}
	now := e.db.Now()
	return e.db.Prune(ctx, now.Add(-retention), now)
}

// pruneJob is not retried: the next hour's job finishes what it left.
type pruneJob struct{}

func (pruneJob) Kind() string                 { return "prune" }
func (pruneJob) InsertOpts() river.InsertOpts { return river.InsertOpts{MaxAttempts: 1} }

func (e *Engine) workPruning(ctx context.Context, _ *river.Job[pruneJob]) error {
	if err := e.prune(ctx); err != nil && ctx.Err() == nil {
		e.config.Log.Error("cannot remove old logs, plans and snapshots", "error", err)
	}
	return nil
}

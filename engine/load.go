package engine

import (
	"context"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/store"
)

// Load is the work that a server would leave undone if it stopped.
type Load struct {
	// Live lists the environments, of all spaces, that have not ended.
	Live []LiveEnvironment
	// Runs counts those that are queued or under way.
	Runs int
	// RunsHere counts those of them that this server's built-in agent holds, and RunsElsewhere those that other agents do.
	RunsHere, RunsElsewhere int
}

// LiveEnvironment names an environment and its expiry, which is zero for never.
type LiveEnvironment = store.LiveEnvironment

// Load reports the server's load.
func (e *Engine) Load(ctx context.Context) (load Load, err error) {
	err = e.db.Read(ctx, func(tx *store.Tx) (err error) {
		if load.Live, err = tx.LiveEnvironments(); err != nil {
			return err
		}
		runs, err := tx.CountRuns(agents.Local, e.config.Process, e.db.Now())
		load.Runs, load.RunsHere, load.RunsElsewhere = runs.Queued+runs.Here+runs.Elsewhere, runs.Here, runs.Elsewhere
		return err
	})
	return load, err
}

// Ping fails unless the database answers.
func (e *Engine) Ping(ctx context.Context) error {
	return e.db.Read(ctx, func(tx *store.Tx) error { return access.CheckSpaceExists(tx, access.AllSpaces) })
}

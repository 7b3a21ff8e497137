package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/torq-env/torq/engine/internal/identity"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/footprint"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/store"
)

// LocalAgent is the name of the agent that is built into a server.
const LocalAgent = "local"

// DefaultLease is how long an agent may stay silent before its run is in doubt.
const DefaultLease = time.Minute

// Config is an engine's settings. Only Mirrors is required.
type Config struct {
	// Mirrors is a folder for copies of git repositories. Losing it loses nothing.
	Mirrors string
	// Lease and SyncEvery default to DefaultLease and DefaultSyncEvery.
	Lease, SyncEvery time.Duration
	// PublicURL is where people and other services reach the server, with no last slash.
	PublicURL string
	// NoAgent is true for a server without the built-in agent. MaxRuns is how many runs that takes at once, if known.
	NoAgent bool
	MaxRuns int
	// Unconfined says why the built-in agent does not confine its runs, if it does not.
	Unconfined string
	// Process tells the built-in agent from those of the database's other servers.
	Process string
	// Now stands in for the database's clock.
	Now func() time.Time
	Log *slog.Logger
}

// Engine serves the requests of people and agents. It is safe for concurrent use.
type Engine struct {
	store      *store.Store
	config     Config
	adminToken string
	jobs       *store.Jobs
	syncing    syncLocks
	blueprints cache[blueprintKey, *blueprintFile]
	outlines   outlines
	nested     cache[grain.Source, *blueprintFile]
	keys       cache[string, identity.Key]
	indexes    cache[string, source.Index]
	trees      cache[string, *footprint.Tree]
	// changes has a topic for each environment's id, for that of each run which is to stop, and queueTopic.
	changes broadcast
	// claimedLast is true from a good claim until the next poll.
	claimedLast atomic.Bool
	downtime    downtime
	metrics     metrics
}

// New readies an engine. Nothing happens by itself until Run.
func New(ctx context.Context, records *store.Store, config Config) (*Engine, error) {
	config.Lease = cmp.Or(config.Lease, DefaultLease)
	config.SyncEvery = cmp.Or(config.SyncEvery, DefaultSyncEvery)
	config.Log = cmp.Or(config.Log, slog.Default())
	if config.Now == nil {
		config.Now = records.Now
	}
	e := &Engine{store: records, config: config, metrics: newMetrics(), changes: broadcast{store: records}}
	if err := os.MkdirAll(config.Mirrors, 0o700); err != nil {
		return nil, fmt.Errorf("make the folder for mirrors: %w", err)
	}
	if err := records.Write(ctx, e.ensureAdminToken); err != nil {
		return nil, fmt.Errorf("read the admin token: %w", err)
	}
	if err := e.holdUnreadResources(ctx); err != nil {
		return nil, fmt.Errorf("read the resources of the live environments: %w", err)
	}
	e.downtime.graceUntil = e.now().Add(config.Lease)
	return e, e.prepareJobs()
}

// now is as exact as a stored time.
func (e *Engine) now() time.Time { return e.config.Now().UTC().Truncate(time.Millisecond) }

// Package engine carries out what people and agents ask of environments, and what their deadlines demand.
//
// Every event takes one path, change: load the environment in a transaction, record the event, have
// lifecycle.Decide work out what follows, and save it all with its history. Templates are rendered
// between transactions. No progress lives in a goroutine, so the sweep can finish whatever a crash left.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/internal/footprint"
	"github.com/torq-env/torq/engine/internal/identity"
	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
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
	Mirrors          string
	Lease, SyncEvery time.Duration
	// PublicURL is where people and other services reach the server, with no last slash.
	PublicURL string
	// NoAgent is true for a server without the built-in agent. MaxRuns is how many runs that takes at once, if known.
	NoAgent bool
	MaxRuns int
	// Process tells the built-in agent from those of the database's other servers.
	Process string
	// Now stands in for the database's clock.
	Now func() time.Time
	Log *slog.Logger
}

// Engine is safe for concurrent use.
type Engine struct {
	store      *store.Store
	config     Config
	adminToken string
	jobs       *store.Jobs
	syncing    syncLocks
	blueprints cache[blueprintKey, *blueprintFile]
	nested     cache[grain.Source, *blueprintFile]
	keys       cache[string, identity.Key]
	indexes    cache[string, source.Index]
	trees      cache[string, *footprint.Tree]
	// changes has a topic for each environment's id, for that of each run which is to stop, and queueTopic.
	changes  broadcast
	downtime downtime
	metrics  metrics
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
	e.downtime.graceUntil = e.now().Add(config.Lease)
	return e, e.prepareJobs()
}

// now is as exact as a stored time.
func (e *Engine) now() time.Time { return e.config.Now().UTC().Truncate(time.Millisecond) }

// event is one transaction on one environment.
type event struct {
	tx  *store.Tx
	env *store.Environment
	now time.Time
}

// auditActions are the audit log's words, where they are not the history's.
var auditActions = map[string]string{"launching": "launched", "end_requested": "ended", "expired": "expired", "rolled_back": "rolled_back"}

// record adds an entry to the history, and to the audit log if somebody did it, or expiry.
func (ev event) record(actor, kind, grain, message string) error {
	err := ev.tx.AddEvent(ev.env.ID, store.Event{At: ev.now, Actor: actor, Kind: kind, Grain: grain, Message: message})
	if err != nil || actor == "" && auditActions[kind] == "" {
		return err
	}
	if grain != "" {
		message = strings.TrimSuffix(grain+": "+message, ": ")
	}
	return ev.tx.Audit(store.AuditEntry{
		At: ev.now, Space: ev.env.Space, Actor: actor, Action: cmp.Or(auditActions[kind], kind),
		Target: ev.env.Name, EnvironmentID: ev.env.ID, Detail: message,
	})
}

// finder names the environment that a transaction is about. It may be asked twice: see store.Change.
type finder func(*store.Tx) (id string, err error)

func byID(id string) finder { return func(*store.Tx) (string, error) { return id, nil } }

// change records an event and all that follows from it, renderings included.
func (e *Engine) change(ctx context.Context, find finder, apply func(event) error) (id string, err error) {
	id, decision, err := e.commit(ctx, find, apply)
	if err != nil {
		return id, err
	}
	// The event is stored, so what follows neither fails it nor stops when its caller leaves.
	ctx = context.WithoutCancel(ctx)
	for decision.Renders() {
		if decision, err = e.render(ctx, id, decision); err != nil {
			e.config.Log.Error("cannot render; the sweep will try again", "environment", id, "error", err)
			break
		}
	}
	return id, nil
}

func (e *Engine) commit(ctx context.Context, find finder, apply func(event) error) (id string, decision lifecycle.Decision, err error) {
	var ev event
	var was priorState
	var finished []store.FinishedRun
	finding := func(tx *store.Tx) (_ string, err error) {
		id, err = find(tx)
		return id, err
	}
	err = e.store.Change(ctx, finding, func(tx *store.Tx, id string) (err error) {
		ev = event{tx: tx, now: e.now()}
		if ev.env, err = tx.Environment(id); err != nil {
			return err
		}
		was = priorStateOf(ev.env)
		e.forgiveDowntime(ev)
		if err := apply(ev); err != nil {
			return err
		}
		if decision = lifecycle.Decide(ev.env.State, ev.now); decision.Expired {
			if err := ev.record("", "expired", "", ""); err != nil {
				return err
			}
		}
		if err := e.save(ev, decision); err != nil {
			return err
		}
		finished, err = was.finishedRuns(ev)
		return errors.Join(err, e.announce(ev, was), e.closeInspection(ev, decision.Inspected))
	})
	if e.downtime.note(err); err != nil {
		return id, lifecycle.Decision{}, err
	}
	e.observe(ev.env, was, finished)
	if e.changes.publish(id); was.status != ev.env.State.Status {
		e.changes.publish(statusTopic(id))
	}
	for _, run := range was.stoppedRuns(ev.env) {
		e.changes.publish(run)
	}
	if queuesRuns(decision) {
		e.changes.publish(queueTopic)
	}
	return id, decision, nil
}

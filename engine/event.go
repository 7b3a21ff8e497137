package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/store"
)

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

// commit records an event and what Decide makes of it, in one transaction. It renders nothing. The instances are recycled,
// so the decision comes back without them, and apply must keep no pointer to one.
func (e *Engine) commit(ctx context.Context, find finder, apply func(event) error) (id string, decision lifecycle.Decision, err error) {
	var ev event
	var was priorState
	var queued bool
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
		recorded := ev.env.State
		defer recorded.Recycle()
		if queued, err = e.save(ev, decision); err != nil {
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
	if queued {
		e.changes.publish(queueTopic)
	}
	decision.Next.Recycle()
	return id, decision, nil
}

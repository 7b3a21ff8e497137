package engine

import (
	"context"
	"time"

	"github.com/torq-env/torq/store"
)

// gatherChanges is how long a watcher waits for more news, while work goes on and the status stays.
const gatherChanges = 250 * time.Millisecond

// statusTopic is published when an environment's status changes.
func statusTopic(id string) string { return id + " status" }

// WatchEnvironment returns the environment once its sequence has passed after, or patience has run out.
func (e *Engine) WatchEnvironment(ctx context.Context, caller Caller, ref string, after int64, patience time.Duration) (view Environment, err error) {
	var id string
	err = e.store.Peek(ctx, func(tx *store.Tx) (err error) {
		id, err = byRef(caller, ref)(tx)
		return err
	})
	if err == nil {
		err = e.awaitNews(ctx, id, after, patience)
	}
	if err == nil {
		err = e.store.Read(ctx, func(tx *store.Tx) (err error) {
			view, err = readView(tx, id)
			return err
		})
	}
	return view, err
}

// awaitNews waits for the sequence to pass after. It reads no view, since that costs far more, and most wake-ups are for the
// log.
func (e *Engine) awaitNews(ctx context.Context, id string, after int64, patience time.Duration) error {
	moved, stop := e.changes.subscribe(statusTopic(id))
	defer stop()
	var seen store.Glance
	err := e.changes.await(ctx, id, patience, func() (bool, error) {
		err := e.store.Peek(ctx, func(tx *store.Tx) (err error) {
			seen, err = tx.Glance(id)
			return err
		})
		return seen.Sequence > after, err
	})
	if err == nil && seen.Sequence > after && seen.Status.Busy() {
		select {
		case <-moved:
		case <-time.After(min(patience, gatherChanges)):
		case <-ctx.Done():
		}
	}
	return err
}

// Mark is a position in an environment's life: its Sequence, and the end of its log.
type Mark struct{ Sequence, Log int64 }

// Await returns the environment's mark once that differs from seen, or patience has run out.
func (e *Engine) Await(ctx context.Context, caller Caller, id string, seen Mark, patience time.Duration) (mark Mark, err error) {
	err = e.changes.await(ctx, id, patience, func() (bool, error) {
		err := e.withEnvironment(ctx, e.store.Read, caller, id, func(ev event) (err error) {
			mark.Sequence = ev.env.Sequence
			mark.Log, err = ev.tx.LogEnd(ev.env.ID)
			return err
		})
		return mark != seen, err
	})
	return mark, err
}

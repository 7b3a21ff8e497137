package envs

import (
	"context"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/internal/broadcast"
	"github.com/torq-env/torq/store"
)

// gatherChanges is how long a watcher waits for more news, while work goes on and the status stays.
const gatherChanges = 250 * time.Millisecond

// Watch returns the environment once its sequence has passed after, or timeout has run out.
func (s *Service) Watch(ctx context.Context, caller access.Caller, ref string, after int64, timeout time.Duration) (view Environment, err error) {
	var id string
	err = s.DB.Peek(ctx, func(tx *store.Tx) (err error) {
		id, err = ByRef(caller, ref)(tx)
		return err
	})
	if err == nil {
		err = s.awaitSequence(ctx, id, after, timeout)
	}
	if err == nil {
		err = s.DB.Read(ctx, func(tx *store.Tx) (err error) {
			view, err = ReadView(tx, id)
			return err
		})
	}
	return view, err
}

// awaitSequence waits for the sequence to pass after. It reads no view, since that costs far more, and most wake-ups are for the
// log.
func (s *Service) awaitSequence(ctx context.Context, id string, after int64, timeout time.Duration) error {
	moved, stop := s.Changes.Subscribe(broadcast.StatusTopic(id))
	defer stop()
	var seen store.EnvironmentStatus
	err := s.Changes.Await(ctx, id, timeout, func() (bool, error) {
		err := s.DB.Peek(ctx, func(tx *store.Tx) (err error) {
			seen, err = tx.EnvironmentStatus(id)
			return err
		})
		return seen.Sequence > after, err
	})
	if err == nil && seen.Sequence > after && seen.Status.Busy() {
		select {
		case <-moved:
		case <-time.After(min(timeout, gatherChanges)):
		case <-ctx.Done():
		}
	}
	return err
}

// Mark is a position in an environment's life: its Sequence, and the end of its log.
type Mark struct{ Sequence, Log int64 }

// Await returns the environment's mark once that differs from seen, or timeout has run out.
func (s *Service) Await(ctx context.Context, caller access.Caller, id string, seen Mark, timeout time.Duration) (mark Mark, err error) {
	err = s.Changes.Await(ctx, id, timeout, func() (bool, error) {
		err := s.View(ctx, s.DB.Read, caller, id, func(ev event.Event) (err error) {
			mark.Sequence = ev.Env.Sequence
			mark.Log, err = ev.Tx.LogEnd(ev.Env.ID)
			return err
		})
		return mark != seen, err
	})
	return mark, err
}

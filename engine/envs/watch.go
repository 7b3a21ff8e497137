package envs

import (
	"context"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/internal/broadcast"
	"github.com/torq-env/torq/store"
)

// gatherChanges is how long Watch waits for further changes, while the environment is busy and its status stays the
// same.
const gatherChanges = 250 * time.Millisecond

// Watch returns the environment once its sequence has passed after, or timeout has run out.
func (s *Service) Watch(ctx context.Context, caller access.Caller, ref string, after int64, timeout time.Duration) (Environment, error) {
	id, err := access.InTx(ctx, s.DB.Peek, ByRef(caller, ref))
	if err != nil {
		return Environment{}, err
	} else if err := s.awaitSequence(ctx, id, after, timeout); err != nil {
		return Environment{}, err
	}
	return access.InTx(ctx, s.DB.Read, func(tx *store.Tx) (Environment, error) { return ReadView(tx, id) })
}

// awaitSequence waits for the sequence to pass after. It reads only the status, since a view costs far more and most
// wake-ups are for the log.
func (s *Service) awaitSequence(ctx context.Context, id string, after int64, timeout time.Duration) error {
	moved, stop := s.Changes.Subscribe(broadcast.StatusTopic(id))
	defer stop()
	var seen store.EnvironmentStatus
	err := s.Changes.Await(ctx, id, timeout, func() (_ bool, err error) {
		seen, err = access.InTx(ctx, s.DB.Peek, func(tx *store.Tx) (store.EnvironmentStatus, error) { return tx.EnvironmentStatus(id) })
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
	err = s.Changes.Await(ctx, id, timeout, func() (_ bool, err error) {
		mark, err = View(ctx, s.DB, caller, id, func(ev event.Event) (Mark, error) {
			end, err := ev.Tx.LogEnd(ev.Env.ID)
			return Mark{ev.Env.Sequence, end}, err
		})
		return mark != seen, err
	})
	return mark, err
}

// ViewUntil calls look as View does, now and after each change, until look is done or timeout has run out.
func (s *Service) ViewUntil(ctx context.Context, caller access.Caller, ref string, timeout time.Duration,
	look func(event.Event) (done bool, err error),
) error {
	view := func() (bool, error) {
		return View(ctx, s.DB, caller, ref, func(ev event.Event) (bool, error) {
			ref = ev.Env.ID // the topic to wait on
			return look(ev)
		})
	}
	if done, err := view(); done || err != nil || timeout == 0 {
		return err
	}
	return s.Changes.Await(ctx, ref, timeout, view)
}

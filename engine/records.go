package engine

import (
	"context"
	"encoding/json"
	"time"

	"github.com/torq-env/torq/store"
)

// logPage bounds the entries in one reply, and followPage those that a stream holds at once.
const logPage, followPage = 200, 16

// withEnvironment runs look on an environment, in a transaction that begin opens.
func (e *Engine) withEnvironment(ctx context.Context, begin func(context.Context, func(*store.Tx) error) error,
	caller Caller, ref string, look func(event) error,
) error {
	return begin(ctx, func(tx *store.Tx) error {
		id, err := byRef(caller, ref)(tx)
		if err != nil {
			return err
		}
		env, err := tx.Environment(id)
		if err != nil {
			return err
		}
		return look(event{tx, env, e.now()})
	})
}

// Outputs returns the blueprint's outputs. The history records who revealed the sensitive ones.
func (e *Engine) Outputs(ctx context.Context, caller Caller, ref string, reveal bool) (outputs map[string]json.RawMessage, err error) {
	begin := e.store.Read
	if reveal {
		begin = e.store.Write
	}
	err = e.withEnvironment(ctx, begin, caller, ref, func(ev event) error {
		values, err := ev.tx.Outputs(ev.env.ID)
		if outputs = shownValues(values, false); err != nil || !reveal {
			return err
		}
		if err := caller.needOwnerOr(Developer, ev.env); err != nil {
			return err
		}
		outputs = shownValues(values, true)
		return ev.record(caller.Name, "revealed", "", "the sensitive outputs")
	})
	return outputs, err
}

// Event is an entry of an environment's history.
type Event = store.Event

// History returns what has happened to an environment, oldest first.
func (e *Engine) History(ctx context.Context, caller Caller, ref string) (events []Event, err error) {
	err = e.withEnvironment(ctx, e.store.Read, caller, ref, func(ev event) (err error) {
		events, err = ev.tx.Events(ev.env.ID)
		return err
	})
	return events, err
}

// Log is a part of an environment's log.
type Log struct {
	Entries []LogEntry
	// Next is the position to read on from.
	Next int64
	// Busy is true while work is under way that may add more.
	Busy bool
}

// Log returns the entries after a position, of all grains or of those within one. With none yet, it waits for
// some while the environment is busy, as long as its patience lasts.
func (e *Engine) Log(ctx context.Context, caller Caller, ref, name string, after int64, patience time.Duration) (Log, error) {
	return e.readLog(ctx, caller, ref, name, after, logPage, patience)
}

// FollowLog is Log in small parts, for a reader who stays.
func (e *Engine) FollowLog(ctx context.Context, caller Caller, ref, name string, after int64, patience time.Duration) (Log, error) {
	return e.readLog(ctx, caller, ref, name, after, followPage, patience)
}

func (e *Engine) readLog(ctx context.Context, caller Caller, ref, name string, after int64, limit int, patience time.Duration) (Log, error) {
	log := Log{Next: after}
	look := func() (done bool, err error) {
		err = e.withEnvironment(ctx, e.store.Read, caller, ref, func(ev event) (err error) {
			if err := ev.checkKept(); err != nil {
				return err
			}
			instances, err := instanceIDsWithin(ev.env, name)
			if err != nil {
				return err
			}
			ref, log.Busy = ev.env.ID, ev.env.State.Status.Busy()
			log.Entries, err = ev.tx.Logs(ev.env.ID, instances, after, limit)
			return err
		})
		if len(log.Entries) > 0 {
			log.Next = log.Entries[len(log.Entries)-1].Position
		}
		return len(log.Entries) > 0 || !log.Busy, err
	}
	done, err := look()
	if !done && err == nil {
		err = e.changes.await(ctx, ref, patience, look)
	}
	return log, err
}

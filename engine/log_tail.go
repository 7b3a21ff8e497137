package engine

import (
	"context"
	"time"

	"github.com/torq-env/torq/store"
)

// tailSize is about how many bytes a Tail has.
const tailSize = 128 << 10

// LogEntry is a piece of a run's log.
type LogEntry = store.LogEntry

// Tail is the end of a stretch of a log. It is small however long that is.
type Tail struct {
	Entries []LogEntry
	// Cut is true if the stretch has entries before these.
	Cut bool
	// End is where the stretch ends, and the position to read on from.
	End int64
	// Pruned, if set, says why there are no entries.
	Pruned string
}

// LogTail returns the last entries after one position and up to another, or with 0 for that to the end.
// They are those of all grains, or of those within one.
func (e *Engine) LogTail(ctx context.Context, caller Caller, ref, name string, after, upTo int64) (tail Tail, err error) {
	err = e.withEnvironment(ctx, e.store.Read, caller, ref, func(ev event) (err error) {
		instances, err := instanceIDsWithin(ev.env, name)
		if err != nil {
			return err
		}
		if tail.Pruned, err = ev.pruned(); err != nil || tail.Pruned != "" {
			return err
		}
		if tail.End, err = ev.tx.LogEnd(ev.env.ID); err != nil {
			return err
		} else if upTo > 0 {
			tail.End = min(tail.End, upTo)
		}
		tail.Entries, tail.Cut, err = ev.tx.LogTail(ev.env.ID, instances, after, tail.End, tailSize)
		return err
	})
	return tail, err
}

// Mark is how far an environment has got: its Sequence, and the end of its log.
type Mark struct{ Sequence, Log int64 }

// Await returns the environment's mark once that is another than seen, or patience has run out.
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

// instanceIDsWithin lists a grain and all inside it. With no name it lists none, which the store takes for all.
func instanceIDsWithin(env *store.Environment, name string) (ids []string, _ error) {
	if name == "" {
		return nil, nil
	} else if _, err := findInstance(env, name); err != nil {
		return nil, err
	}
	for _, in := range env.State.Graph().Within(name) {
		ids = append(ids, env.InstanceID(in.Name))
	}
	return ids, nil
}

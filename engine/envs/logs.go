package envs

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/store"
)

// logPage bounds the entries in one reply, and followSize about the bytes that a stream holds at once.
const logPage, followSize = 200, 1 << 20

// tailSize is about how many bytes a Tail has.
const tailSize = 128 << 10

type LogEntry = store.LogEntry

// Tail is the end of a part of a log, of a bounded size.
type Tail struct {
	Entries []LogEntry
	// Cut is true if the part has entries before these.
	Cut bool
	// End is where the part ends, and the position to read on from.
	End int64
	// Pruned, if set, says why there are no entries.
	Pruned string
}

// LogTail returns the last entries between two positions, of the named grain and all inside it, or with no name of all
// grains. An upTo of 0 is the log's end.
func (s *Service) LogTail(ctx context.Context, caller access.Caller, ref, name string, after, upTo int64) (Tail, error) {
	return View(ctx, s.DB, caller, ref, func(ev event.Event) (tail Tail, err error) {
		instances, err := instanceIDsWithin(ev.Env, name)
		if err != nil {
			return tail, err
		}
		if tail.Pruned, err = ev.PrunedNotice(); err != nil || tail.Pruned != "" {
			return tail, err
		}
		if tail.End, err = ev.Tx.LogEnd(ev.Env.ID); err != nil {
			return tail, err
		} else if upTo > 0 {
			tail.End = min(tail.End, upTo)
		}
		tail.Entries, tail.Cut, err = ev.Tx.LogTail(ev.Env.ID, instances, after, tail.End, tailSize)
		return tail, err
	})
}

// instanceIDsWithin lists the ids of a grain and all inside it. For "" it returns nil, which the store takes to mean
// all.
func instanceIDsWithin(env *store.Environment, name string) (ids []string, _ error) {
	if name == "" {
		return nil, nil
	} else if _, err := event.FindInstance(env, name); err != nil {
		return nil, err
	}
	for _, in := range env.State.Graph().Within(name) {
		ids = append(ids, env.InstanceID(in.Name))
	}
	return ids, nil
}

type Log struct {
	Entries []LogEntry
	// Next is the position to read on from.
	Next int64
	// Busy is true while work is under way that may add more.
	Busy bool
}

// Log returns the entries after a position, of the named grain and all inside it, or with no name of all grains. If
// there are none yet and the environment is busy, it waits for some until the timeout.
func (s *Service) Log(ctx context.Context, caller access.Caller, ref, name string, after int64, timeout time.Duration) (Log, error) {
	return s.readLog(ctx, caller, ref, name, after, math.MaxInt, timeout)
}

// FollowLog is Log in small pages, for a stream.
func (s *Service) FollowLog(ctx context.Context, caller access.Caller, ref, name string, after int64, timeout time.Duration) (Log, error) {
	return s.readLog(ctx, caller, ref, name, after, followSize, timeout)
}

func (s *Service) readLog(ctx context.Context, caller access.Caller, ref, name string, after int64, size int,
	timeout time.Duration,
) (Log, error) {
	log := Log{Next: after}
	err := s.ViewUntil(ctx, caller, ref, timeout, func(ev event.Event) (done bool, err error) {
		instances, err := instanceIDsWithin(ev.Env, name)
		if err := cmp.Or(ev.CheckRetained(), err); err != nil {
			return false, err
		}
		log.Busy = ev.Env.State.Status.Busy()
		log.Entries, err = ev.Tx.LogPage(ev.Env.ID, instances, after, logPage, size)
		return len(log.Entries) > 0 || !log.Busy, err
	})
	if len(log.Entries) > 0 {
		log.Next = log.Entries[len(log.Entries)-1].Position
	}
	return log, err
}

package environments

import (
	"time"

	"github.com/torq-env/torq/api/sse"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/web/internal/site"
)

// A stream pauses between updates for minPause, or for pauseFactor times as long as the last one took to render. So a
// huge environment is updated less often, and one reader's share of the CPU is bounded.
const minPause, pauseFactor = 200 * time.Millisecond, 5

// follower is one reader of an environment's page.
type follower struct {
	*site.Request
	location
	seen     envs.Mark
	painters painters
	// sent is the last page that the reader got.
	sent       string
	ended      bool
	pauseUntil time.Time
}

// stream sends "page" and "log" as they change, "tail" in place of a log that has run too far ahead, and "done".
func stream(r *site.Request) error {
	after, err := position(r, "after")
	if err != nil {
		return err
	}
	// A name may pass to another environment meanwhile.
	env, err := r.Engine.Envs.Get(r.Context(), r.Caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	f := &follower{Request: r, location: locationOf(r, env.ID), seen: envs.Mark{Sequence: -1, Log: after}, painters: painters{}}
	if err := sse.Serve(r.Writer, f.next); f.sent == "" {
		return err
	}
	// The browser learns why a stream broke off when it asks again.
	return nil
}

func (f *follower) next(timeout time.Duration) (events []sse.Event, done bool, err error) {
	select {
	case <-time.After(time.Until(f.pauseUntil)):
	case <-f.Context().Done():
		return nil, false, f.Context().Err()
	}
	cursor, err := f.Engine.Envs.Await(f.Context(), f.Caller, f.id, f.seen, timeout)
	if err == nil {
		err = f.Recheck()
	}
	began := time.Now()
	if err == nil && cursor.Sequence != f.seen.Sequence {
		events, err = f.pageEvents()
	}
	if err == nil && cursor != f.seen {
		events, err = f.addLog(events)
	}
	if f.ended {
		events = append(events, sse.Event{Name: "done", Data: "{}"})
	}
	f.pauseUntil = time.Now().Add(max(minPause, pauseFactor*time.Since(began)))
	return events, f.ended, err
}

func (f *follower) pageEvents() ([]sse.Event, error) {
	p, err := readPage(f.Request, f.id)
	if err != nil {
		return nil, err
	}
	html, err := f.HTML(sections(p))
	f.seen.Sequence, f.ended = p.Sequence, p.Status == "ended"
	if err != nil || html == f.sent {
		return nil, err
	}
	f.sent = html
	return []sse.Event{{Name: "page", Data: html}}, nil
}

func (f *follower) addLog(events []sse.Event) ([]sse.Event, error) {
	tail, err := f.Engine.Envs.LogTail(f.Context(), f.Caller, f.id, f.grain, f.seen.Log, 0)
	f.seen.Log = tail.End
	if err != nil || len(tail.Entries) == 0 {
		return events, err
	}
	event := sse.Event{ID: tail.End, Name: "log"}
	if tail.Cut {
		event.Name = "tail"
		clear(f.painters)
	}
	event.Data, err = f.HTML(logChunks(f.painters.paint(f.location, tail)))
	return append(events, event), err
}

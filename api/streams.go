package api

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/sse"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/access"
)

// doneEvent has data, since browsers drop an event without.
var doneEvent = sse.Event{Name: "done", Data: "{}"}

func (h *handlers) StreamEnvironment(c echo.Context, space, id string, params wire.StreamEnvironmentParams) error {
	after := cmp.Or(params.LastEventID, params.After)
	return h.stream(c, space, func(timeout time.Duration) (events []sse.Event, done bool, err error) {
		env, err := h.engine.Envs.Watch(ctx(c), caller(c, space), id, after, timeout)
		id = env.ID
		if err == nil && env.Sequence > after {
			after = env.Sequence
			events, err = addEvent(events, after, "environment", wireEnvironment(env))
		}
		return events, env.Status == string(wire.Ended), err
	})
}

func (h *handlers) StreamLog(c echo.Context, space, ref string, params wire.StreamLogParams) error {
	// A name may pass to another environment meanwhile.
	env, err := h.engine.Envs.Get(ctx(c), caller(c, space), ref)
	if err != nil {
		return err
	}
	id, after := env.ID, cmp.Or(params.LastEventID, params.After)
	return h.stream(c, space, func(timeout time.Duration) (events []sse.Event, done bool, err error) {
		log, err := h.engine.Envs.FollowLog(ctx(c), caller(c, space), id, params.Grain, after, timeout)
		for i := 0; i < len(log.Entries) && err == nil; i++ {
			events, err = addEvent(events, log.Entries[i].Position, "log", wireLogEntry(log.Entries[i]))
		}
		after = log.Next
		return events, len(events) == 0 && !log.Busy, err
	})
}

// stream checks the token again before each write, so that a revoked token stops receiving events.
func (h *handlers) stream(c echo.Context, space string, next sse.Source) error {
	err := sse.Serve(c.Response(), func(timeout time.Duration) ([]sse.Event, bool, error) {
		events, done, err := next(timeout)
		if err != nil {
			return nil, false, err
		}
		holder, err := h.authenticate(c.Request())
		if done {
			events = append(events, doneEvent)
		}
		return events, done, cmp.Or(err, holder.In(space).Need(access.Viewer))
	})
	if err == nil || !c.Response().Committed {
		return err
	}
	last, encodeErr := addEvent(nil, 0, "problem", h.problemOf(err, c))
	sse.Write(c.Response(), last...)
	return encodeErr
}

func addEvent[T any](events []sse.Event, id int64, name string, value T) ([]sse.Event, error) {
	data, err := json.Marshal(value)
	return append(events, sse.Event{ID: id, Name: name, Data: string(data)}), err
}

package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain"
)

// server is the real engine, which is nil while it is down. A crash keeps nothing but the database.
type server struct {
	*installation
	engine *engine.Engine
	// crashAfter, if set, counts down calls of the clock until a crash. Every transaction on an environment calls it,
	// so this can crash the server between two of them.
	crashAfter int
	errorLog   strings.Builder
	// serverReached is true once something has reached the server, and inFlight counts the messages that still will.
	serverReached bool
	inFlight      int
	// quietSince is when that last was, or the environment last changed.
	quietSince time.Time
}

var (
	errCrashed = errors.New("the server crashed")
	errDown    = errors.New("the server is down")
	errGaveUp  = errors.New("no answer came")
)

func (w *world) startServer() {
	log := slog.New(slog.NewTextHandler(&w.errorLog, &slog.HandlerOptions{Level: slog.LevelError}))
	started, err := engine.New(w.ctx, w.records, engine.Config{Mirrors: w.mirrors, Now: w.readClock, Log: log})
	w.must(err == nil, "the server cannot start: %v", err)
	// A long poll then answers after one look, and takes no real time.
	started.Changes.EndWaits()
	w.engine, w.serverReached = started, true
}

func (w *world) readClock() time.Time {
	if w.crashAfter--; w.crashAfter == 0 {
		if stack := string(debug.Stack()); strings.Contains(stack, ").renderPending(") && strings.Contains(stack, ").Finish(") {
			w.reach(crashBeforeRendering)
		}
		panic(errCrashed)
	}
	return w.now
}

// message is a call to the server. One without a name stays out of the trace.
type message[T any] struct {
	name string
	call func(*engine.Engine) (T, error)
}

// plain is a message whose answer is only yes or no.
func plain(name string, call func(*engine.Engine) error) message[struct{}] {
	return message[struct{}]{name, func(e *engine.Engine) (struct{}, error) { return struct{}{}, call(e) }}
}

// deliver has the server take a message now. It may crash before, between or after its transactions.
func deliver[T any](w *world, m message[T]) (reply T, err error) {
	if w.engine == nil {
		return reply, errDown
	}
	// A result causes the most transactions, so it is the best place for a crash.
	crashes := m.name != "" && w.chance(w.serverCrash) || strings.Contains(m.name, "reports") && w.chance(2*w.serverCrash)
	if crashes {
		w.crashAfter = oneOf(w.dice, 1, 2, 2, 2, 3)
	}
	cut := until(errCrashed, func() { reply, err = m.call(w.engine) })
	if w.crashAfter = 0; errors.Is(err, context.Canceled) {
		err = nil
	}
	w.must(err == nil || isRefusal(err), "the server failed at %q: %v", m.name, err)
	w.must(w.errorLog.Len() == 0, "the server logged: %s", &w.errorLog)
	if m.name != "" {
		w.serverReached = true
		w.log("%s%s", m.name, answer(err, cut))
	}
	if !crashes {
		return reply, err
	}
	w.engine = nil
	w.log("the server is down")
	w.after(w.between(time.Second, oneOf(w.dice, 5*time.Second, 30*time.Second, 30*time.Minute)), func() {
		w.log("the server is back")
		w.startServer()
	})
	return reply, errDown
}

func answer(err error, cut bool) string {
	if cut {
		return ": cut short by a crash"
	} else if err != nil {
		return fmt.Sprint(": refused: ", err)
	}
	return ""
}

func isRefusal(err error) bool {
	var refusal *grain.Refusal
	return errors.As(err, &refusal) || errors.Is(err, grain.ErrLeaseGone) || errors.Is(err, fault.ErrRefused) || errors.Is(err, fault.ErrNotFound)
}

// deliverLate delivers a message some time from now, when nobody waits for the reply.
func deliverLate[T any](w *world, m message[T], within time.Duration) {
	w.inFlight++
	w.after(w.between(0, within), func() {
		w.inFlight--
		_, _ = deliver(w, m)
	})
}

// link is a caller's way to the server.
type link struct {
	cutUntil time.Time
}

// send repeats a message until an answer gets through, or its sender gives up.
func send[T any](w *world, over *link, givesUp func() bool, m message[T]) (none T, _ error) {
	for pause := time.Second; !givesUp(); pause = min(2*pause, 20*time.Second) {
		w.sleep(w.between(time.Millisecond, 300*time.Millisecond))
		if !w.now.Before(over.cutUntil) {
			if reply, err := attempt(w, m); !errors.Is(err, errDown) {
				return reply, err
			}
		}
		w.sleep(pause)
	}
	return none, errGaveUp
}

func attempt[T any](w *world, m message[T]) (none T, _ error) {
	if w.chance(w.network) {
		w.reach(lateMessage)
		deliverLate(w, message[T]{m.name + " (a late copy)", m.call}, oneOf(w.dice, 2*time.Second, 30*time.Second, 5*time.Minute))
	}
	if w.chance(w.network) {
		return none, errDown
	}
	reply, err := deliver(w, m)
	switch {
	case errors.Is(err, errDown):
	case w.chance(w.network):
		w.reach(lostReply)
		w.log("  the reply is lost")
		return none, errDown
	case w.chance(w.network / 2):
		w.log("  the reply is slow")
		w.sleep(w.between(time.Second, 80*time.Second))
	}
	return reply, err
}

func never() bool { return false }

// tick sweeps, and offers the agents a run. It slows down while nothing happens, so that hours are cheap.
func (w *world) tick() {
	claiming := false
	for last, pause := w.now, time.Second; !w.over; w.sleep(w.between(2*time.Second, 12*time.Second)) {
		if w.engine == nil || !w.serverReached && w.now.Sub(last) < pause {
			continue
		}
		if last, pause = w.now, min(3*pause, 20*time.Minute); w.serverReached {
			pause = 15 * time.Second
		}
		if w.serverReached {
			w.quietSince = w.now
		}
		w.serverReached = false
		_, _ = deliver(w, plain("", func(e *engine.Engine) error { return e.Sweep(w.ctx) }))
		if w.look(); claiming {
			continue
		} else if !w.awaitsAgent() {
			w.checkMoving()
		} else {
			claiming = true
			w.after(0, func() {
				for w.claim() {
				}
				claiming = false
			})
		}
	}
}

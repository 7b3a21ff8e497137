package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/torq-env/torq/grain"
)

var errDropped = errors.New("the run never came")

// HeadStart is a run that began from a draft, before it was ordered. It takes the steps that no other grain
// can affect, at most to the end of init, and then waits. It has touched no state, and told the server nothing.
type HeadStart struct {
	// started waits for the sandbox, if there is one.
	started func() headStarter
}

// headStarter is an earlyRun, here or in a worker.
type headStarter interface {
	Serves(ctx context.Context, order grain.Run) bool
	Finish(ctx context.Context, order grain.Run, host Host) grain.Result
	Drop()
}

// earlyRun is a head start in this process.
type earlyRun struct {
	draft grain.Run
	host  *earlyHost
	stop  context.CancelCauseFunc
	order chan grain.Run
	// deadline is set before the order is sent.
	deadline time.Time
	// waiting is closed once it needs its order, and done once it has its result.
	waiting, done chan struct{}
	wait          func()
	result        grain.Result
	// toolExited is set once the kind's tool is gone, which the stand-in's waiting call cannot see.
	toolExited atomic.Bool
}

// Snapshots opens a snapshot by its digest, for a head start, which has no [Host] yet.
type Snapshots func(ctx context.Context, digest string) (io.ReadCloser, error)

// Begin gives a run a head start in dir. Finish or Drop must follow.
func (r *Runner) Begin(dir string, draft grain.Run, snapshots Snapshots) *HeadStart {
	h := &HeadStart{sync.OnceValue(func() headStarter {
		if r.Sandbox != nil {
			return r.beginConfined(dir, draft, snapshots)
		}
		return r.begin(dir, draft, snapshots)
	})}
	go h.started()
	return h
}

func (r *Runner) begin(dir string, draft grain.Run, snapshots Snapshots) *earlyRun {
	ctx, stop := context.WithCancelCause(context.Background())
	h := &earlyRun{
		draft: draft, host: &earlyHost{snapshots: snapshots}, stop: stop,
		order: make(chan grain.Run, 1), waiting: make(chan struct{}), done: make(chan struct{}),
	}
	h.wait = sync.OnceFunc(func() { close(h.waiting) })
	early := newRun(r, dir, draft, h.host)
	early.headStart = h
	go func() {
		defer close(h.done)
		h.result = early.carryOut(ctx)
	}()
	return h
}

// Serves reports whether the order matches the draft, and the head start has not failed. It waits until
// the head start needs its order. If not, drop it and run afresh, since what failed may work by now.
func (h *HeadStart) Serves(ctx context.Context, order grain.Run) bool {
	return h.started().Serves(ctx, order)
}

func (h *earlyRun) Serves(ctx context.Context, order grain.Run) bool {
	order.Secrets = h.draft.Secrets
	foreseen, _ := json.Marshal(h.draft)
	if ordered, err := json.Marshal(order.Draft()); err != nil || !bytes.Equal(ordered, foreseen) {
		return false
	}
	select {
	case <-h.waiting:
		return !h.toolExited.Load()
	case <-h.done:
	case <-ctx.Done():
	}
	return false
}

// Finish is [Runner.Run], for an order that the head start serves.
func (h *HeadStart) Finish(ctx context.Context, order grain.Run, host Host) grain.Result {
	return h.started().Finish(ctx, order, host)
}

func (h *earlyRun) Finish(ctx context.Context, order grain.Run, host Host) grain.Result {
	deadline, _ := ctx.Deadline()
	return h.finishBy(ctx, deadline, order, host)
}

func (h *earlyRun) finishBy(ctx context.Context, deadline time.Time, order grain.Run, host Host) grain.Result {
	defer context.AfterFunc(ctx, func() { h.stop(context.Cause(ctx)) })()
	defer h.stop(nil)
	host.Log(grain.Note, heading(order)+", prepared while it waited for its turn\n")
	h.host.handOver(host)
	h.deadline = deadline
	h.order <- order
	<-h.done
	return h.result
}

// Drop stops the tools, and waits for them.
func (h *HeadStart) Drop() { h.started().Drop() }

func (h *earlyRun) Drop() {
	h.stop(errDropped)
	<-h.done
}

// awaitOrder makes a head start wait for its order. It comes before each step that needs the real run.
func (r *run) awaitOrder(ctx context.Context) error {
	if r.headStart == nil {
		return nil
	}
	r.headStart.wait()
	select {
	case order := <-r.headStart.order:
		// A unit's run has narrowed these by now.
		order.Spec.Source, order.Spec.Outputs = r.Spec.Source, r.Spec.Outputs
		r.Run, r.deadline, r.headStart = order, r.headStart.deadline, nil
		r.addOrderSecrets()
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// earlyHost keeps a head start's log and progress until there is a lease to report them under.
type earlyHost struct {
	mu sync.Mutex
	// Host is nil until then. Only the methods below are called that early.
	Host
	snapshots Snapshots
	kept      []func(Host)
}

func (e *earlyHost) handOver(host Host) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, say := range e.kept {
		say(host)
	}
	e.Host, e.snapshots, e.kept = host, host.Snapshot, nil
}

func (e *earlyHost) pass(say func(Host)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.Host == nil {
		e.kept = append(e.kept, say)
	} else {
		say(e.Host)
	}
}

func (e *earlyHost) Log(stream grain.Stream, text string) {
	e.pass(func(host Host) { host.Log(stream, text) })
}

func (e *earlyHost) Progress(progress grain.Progress) {
	e.pass(func(host Host) { host.Progress(progress) })
}

func (e *earlyHost) Snapshot(ctx context.Context, digest string) (io.ReadCloser, error) {
	return e.snapshots(ctx, digest)
}

package agent

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
)

// A job is the run's workspace.Host. It adds its lease token to each call, and retries until the server answers.

func (j *job) Snapshot(ctx context.Context, digest string) (archive io.ReadCloser, err error) {
	err = j.agent.retry(ctx, "fetch a snapshot", func(ctx context.Context) (err error) {
		archive, err = j.agent.Server.Snapshot(ctx, j.token, digest)
		return err
	})
	return archive, err
}

func (j *job) Send(ctx context.Context, exchange protocol.Exchange) error {
	return j.agent.retry(ctx, exchange.Info().Action, func(ctx context.Context) error { return once{j}.Send(ctx, exchange) })
}

// once makes a job's calls without repeating them.
type once struct{ *job }

func (o once) Send(ctx context.Context, exchange protocol.Exchange) error {
	return o.agent.Server.Send(ctx, o.token, exchange)
}

func (j *job) WatchState(files ...string) error {
	return j.folder.update(func(r *record) { r.StateFiles = files })
}

func (j *job) Progress(progress grain.Progress) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !progress.Aside {
		j.steps = append(j.steps, grain.Step{Name: progress.Step, After: time.Since(j.claimed)})
	}
	progress.Steps, progress.Lock = j.steps, j.reported.Lock
	j.reported, j.progress = progress, &progress
}

func (j *job) HoldLock(lock grain.Lock) {
	j.mu.Lock()
	j.reported.Lock = &lock
	progress := j.reported
	j.progress = &progress
	j.mu.Unlock()
	if err := j.folder.update(func(r *record) { r.Progress = &progress }); err != nil {
		j.agent.Log.Warn("cannot keep a run's lock on disk", "error", err)
	}
}

func (j *job) KeepState(state []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unwritten = state
}

func (j *job) Log(stream grain.Stream, text string) { j.logs.add(stream, text) }

func (j *job) shipProgress(ctx context.Context) error {
	j.mu.Lock()
	progress := j.progress
	j.mu.Unlock()
	if progress == nil {
		return nil
	}
	err := protocol.Progress.Send(ctx, once{j}, *progress)
	j.mu.Lock()
	defer j.mu.Unlock()
	if err == nil && j.progress == progress {
		j.progress = nil
	}
	return err
}

const (
	firstPause = 100 * time.Millisecond
	maxPause   = 5 * time.Second
)

// retry repeats a call until it succeeds, fails for good, or ctx ends.
func (a *Agent) retry(ctx context.Context, action string, call func(context.Context) error) error {
	return a.retryEvery(ctx, maxPause, action, call)
}

func (a *Agent) retryEvery(ctx context.Context, longest time.Duration, action string, call func(context.Context) error) error {
	for pause := firstPause; ; pause = min(2*pause, longest) {
		err := call(ctx)
		if err == nil || isFinal(err) {
			return err
		}
		// The jitter keeps agents that lost their server together from all coming back at once.
		wait := (pause/2 + rand.N(pause/2)).Round(time.Millisecond)
		if ctx.Err() == nil {
			a.Log.Warn("cannot "+action+"; trying again", "error", err, "in", wait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// renewalPause allows several tries within one lease, which is all that a restarted server waits.
func renewalPause(lease time.Duration) time.Duration { return max(firstPause, min(lease/8, maxPause)) }

func isFinal(err error) bool {
	var refusal *grain.Refusal
	return errors.As(err, &refusal) || errors.Is(err, grain.ErrLeaseGone)
}

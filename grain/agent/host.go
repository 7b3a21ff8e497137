package agent

import (
	"context"
	"io"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
)

// A job is the runner's Host: the server's calls, with the job's token, repeated until answered.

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

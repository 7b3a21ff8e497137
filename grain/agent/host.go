package agent

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/torq-env/torq/grain"
)

// A job is the runner's Host: the server's calls, with the job's token, repeated until answered.

func (j *job) Snapshot(ctx context.Context, digest string) (archive io.ReadCloser, err error) {
	err = j.agent.retry(ctx, "fetch a snapshot", func(ctx context.Context) (err error) {
		archive, err = j.agent.Server.Snapshot(ctx, j.token, digest)
		return err
	})
	return archive, err
}

func (j *job) State(ctx context.Context) ([]byte, error) {
	return j.fetch(ctx, "fetch a state", j.agent.Server.State)
}

func (j *job) PlanBundle(ctx context.Context) ([]byte, error) {
	return j.fetch(ctx, "fetch a plan", j.agent.Server.PlanBundle)
}

func (j *job) ClaimState(ctx context.Context, claim grain.StateClaim) error {
	return send(ctx, j, "claim a state", j.agent.Server.ClaimState, claim)
}

func (j *job) Files(ctx context.Context, name string) ([]byte, error) {
	return ask(ctx, j, "fetch the files of an apply", j.agent.Server.Files, name)
}

func (j *job) Inheritance(ctx context.Context, lineage string) (grain.Inheritance, error) {
	return ask(ctx, j, "fetch what comes with a state", j.agent.Server.Inheritance, lineage)
}

func (j *job) ClaimResources(ctx context.Context, claim grain.ResourceClaim) (grain.Holders, error) {
	return ask(ctx, j, "claim resources", j.agent.Server.ClaimResources, claim)
}

func (j *job) KeepCode(ctx context.Context, code grain.Code) ([]string, error) {
	return ask(ctx, j, "keep remote code", j.agent.Server.KeepCode, code)
}

func (j *job) PutSnapshot(ctx context.Context, digest string, archive io.ReaderAt) error {
	return j.agent.retry(ctx, "upload remote code", func(ctx context.Context) error {
		return j.agent.Server.PutSnapshot(ctx, j.token, digest, io.NewSectionReader(archive, 0, math.MaxInt64))
	})
}

func (j *job) SavePlan(ctx context.Context, plan grain.Plan) error {
	return send(ctx, j, "save a plan", j.agent.Server.SavePlan, plan)
}

func (j *job) BeginApply(ctx context.Context, intent grain.Intent) error {
	return send(ctx, j, "begin an apply", j.agent.Server.BeginApply, intent)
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
	err := j.agent.Server.Progress(ctx, j.token, *progress)
	j.mu.Lock()
	defer j.mu.Unlock()
	if err == nil && j.progress == progress {
		j.progress = nil
	}
	return err
}

func (j *job) fetch(ctx context.Context, action string, call func(context.Context, string) ([]byte, error)) (data []byte, err error) {
	err = j.agent.retry(ctx, action, func(ctx context.Context) (err error) {
		data, err = call(ctx, j.token)
		return err
	})
	return data, err
}

func send[T any](ctx context.Context, j *job, action string, call func(context.Context, string, T) error, message T) error {
	return j.agent.retry(ctx, action, func(ctx context.Context) error { return call(ctx, j.token, message) })
}

func ask[T, Reply any](ctx context.Context, j *job, action string, call func(context.Context, string, T) (Reply, error), message T) (reply Reply, err error) {
	err = j.agent.retry(ctx, action, func(ctx context.Context) (err error) {
		reply, err = call(ctx, j.token, message)
		return err
	})
	return reply, err
}

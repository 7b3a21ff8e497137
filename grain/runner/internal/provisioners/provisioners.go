// Package provisioners runs the provisioners of a grain of any kind, on the agent or on a remote host. The server records
// each one that has passed, so that no later run repeats it.
package provisioners

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/workspace"
)

// The pause before a provisioner's next try begins at firstPause, and doubles.
const (
	firstPause   = time.Second
	longestPause = 30 * time.Second
)

// provisionRun is a run of the create-time or destroy-time provisioners, from its checkpoint on.
type provisionRun struct {
	*workspace.Workspace
	at    grain.Checkpoint
	phase string
}

// Run runs those of a run, from its checkpoint on.
func Run(ctx context.Context, w *workspace.Workspace) error {
	p := &provisionRun{Workspace: w, at: grain.Checkpoint{Passed: w.Checkpoint.Passed, HostKeys: map[string]string{}}, phase: "apply"}
	maps.Copy(p.at.HostKeys, w.Checkpoint.HostKeys)
	if w.Action == grain.Deprovision {
		p.phase = "destroy"
	}
	if err := w.Prepare(ctx); err != nil {
		return err
	} else if err := w.FetchLeftFiles(ctx); err != nil {
		return err
	} else if err := p.checkpoint(ctx); err != nil {
		return err
	}
	for i, step := range w.Provisioners {
		if i < p.at.Passed {
			w.Note("%s has passed already", step)
			continue
		}
		if err := p.runProvisioner(ctx, step); err != nil {
			return err
		}
		p.at.Passed++
		if err := p.checkpoint(ctx); err != nil {
			return err
		}
	}
	return nil
}

// checkpoint waits until the server has recorded it, so that no later run repeats what has passed.
func (p *provisionRun) checkpoint(ctx context.Context) error {
	return p.BeginApply(ctx, grain.Intent{Checkpoint: p.at})
}

func (p *provisionRun) runProvisioner(ctx context.Context, step grain.Provisioner) error {
	if step.Skipped {
		p.Note("%s is skipped: its `if` is false", step)
		return nil
	}
	p.Step(step.String())
	err := p.tryWithRetries(ctx, step)
	switch {
	case ctx.Err() != nil:
		// A command that is told to stop may well exit with 0.
		return context.Cause(ctx)
	case err == nil:
		return nil
	case step.ContinueOnError:
		p.Warn(workspace.Shorten(p.Mask.Hide(fmt.Sprintf("%s failed: %v", step, err))))
		return nil
	}
	return fmt.Errorf("%s failed: %w", step, err)
}

func (p *provisionRun) tryWithRetries(ctx context.Context, step grain.Provisioner) error {
	if step.Failure != "" {
		return errors.New(step.Failure)
	}
	for try, pause := 1, firstPause; ; try, pause = try+1, min(2*pause, longestPause) {
		err := p.try(ctx, step)
		if err == nil || try > step.Retry || ctx.Err() != nil {
			return err
		}
		p.Note("try %d of %d failed, and the next is in %s: %v", try, step.Retry+1, pause, err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}

func (p *provisionRun) try(ctx context.Context, step grain.Provisioner) error {
	if step.Timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, step.Timeout, fmt.Errorf("timed out after %s; its `timeout` key allows more", step.Timeout))
		defer stop()
	}
	execute := p.onHost
	if step.Type == grain.LocalExec {
		execute = p.onAgent
	}
	err := execute(ctx, step)
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		return cause
	}
	return err
}

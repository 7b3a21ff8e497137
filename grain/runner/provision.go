package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
)

// The pause before a provisioner's next try begins at firstPause, and doubles.
const (
	firstPause   = time.Second
	longestPause = 30 * time.Second
)

// provisionRun is a run of the create-time or destroy-time provisioners, from its checkpoint on.
type provisionRun struct {
	*run
	at    grain.Checkpoint
	phase string
}

func (r *run) provision(ctx context.Context) (grain.Result, error) {
	p := &provisionRun{run: r, at: grain.Checkpoint{Passed: r.Checkpoint.Passed, HostKeys: map[string]string{}}, phase: "apply"}
	if maps.Copy(p.at.HostKeys, r.Checkpoint.HostKeys); r.Action == grain.Deprovision {
		p.phase = "destroy"
	}
	if err := r.prepare(ctx); err != nil {
		return grain.Result{}, err
	}
	if err := p.checkpoint(ctx); err != nil {
		return grain.Result{}, err
	}
	for i, step := range r.Provisioners {
		if i < p.at.Passed {
			r.note("%s has passed already", step)
			continue
		}
		if err := p.runProvisioner(ctx, step); err != nil {
			return grain.Result{}, err
		}
		p.at.Passed++
		if err := p.checkpoint(ctx); err != nil {
			return grain.Result{}, err
		}
	}
	return grain.Result{Outcome: grain.Succeeded}, nil
}

// checkpoint waits until the server has recorded it, so that no later run repeats what has passed.
func (p *provisionRun) checkpoint(ctx context.Context) error {
	return protocol.BeginApply.Send(ctx, p.host, grain.Intent{Checkpoint: p.at})
}

func (p *provisionRun) runProvisioner(ctx context.Context, step grain.Provisioner) error {
	if step.Skipped {
		p.note("%s is skipped: its `if` is false", step)
		return nil
	}
	p.step(step.String())
	err := p.tryWithRetries(ctx, step)
	switch {
	case ctx.Err() != nil:
		// A command that is told to stop may well exit with 0.
		return context.Cause(ctx)
	case err == nil:
		return nil
	case step.ContinueOnError:
		p.warn(shorten(p.secrets.Hide(fmt.Sprintf("%s failed: %v", step, err))))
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
		p.note("try %d of %d failed, and the next is in %s: %v", try, step.Retry+1, pause, err)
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
	carryOut := p.onHost
	if step.Type == grain.LocalExec {
		carryOut = p.onAgent
	}
	err := carryOut(ctx, step)
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		return cause
	}
	return err
}

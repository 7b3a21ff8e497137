// Package provisioners runs the provisioners of a grain of any kind, on the agent or on a remote host. The server records
// each one that has passed, so that no later run repeats it.
package provisioners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/hook"
	"github.com/torq-env/torq/grain/internal/process"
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

// Run runs the provisioners that come after the run's checkpoint.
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

// checkpoint waits until the server has recorded the progress, so that no later run repeats a provisioner.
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

// onAgent runs a local-exec.
func (p *provisionRun) onAgent(ctx context.Context, step grain.Provisioner) error {
	dir, err := p.workingDir(ctx, step.WorkingDir)
	if err != nil {
		return err
	}
	for name, value := range step.Environment {
		if !workspace.FitsExec(name + "=" + value) {
			return fmt.Errorf("%s is over 128 KiB, which no environment variable may be; put the value in the command", name)
		}
	}
	p.MaskSecretVariables(step.Environment)
	var group process.Group
	defer group.Close()
	err = hook.Local{
		Command: step.Commands[0], Language: step.Language, Interpreter: step.Interpreter,
		Dir: dir, File: filepath.Join(p.Dir, fmt.Sprint("provisioner-", step.Number)),
		Environ: p.Environ.With(step.Environment).With(p.RunEnviron(p.phase)), Stdout: p.Stdout, Stderr: p.Stderr, Group: &group,
	}.Run(ctx)
	if err == nil && ctx.Err() == nil && p.Action == grain.Provision && group.Release() {
		p.Note("a process that the command started lives on; what it prints is no longer logged")
	}
	return err
}

func (p *provisionRun) workingDir(ctx context.Context, asked string) (dir string, err error) {
	switch folder := p.Spec.Provisioning.Folder; {
	case filepath.IsAbs(asked):
	case folder.Path != "":
		dir, err = p.Locate(ctx, folder)
	default:
		dir = filepath.Join(p.Dir, "work")
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, asked)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("its working-dir, %s, is not a folder; a relative one starts at %s in the repository", asked, cmp.Or(p.Spec.Provisioning.Folder.Path, "."))
	}
	return dir, nil
}

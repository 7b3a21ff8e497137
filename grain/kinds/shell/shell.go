// Package shell is the kind of grain that runs commands, one after another in one working folder.
//
// It has no state, so its outputs are all that torq knows of what it made. The destroy commands run once for each
// distinct set of the outputs that they read.
package shell

import (
	"context"
	"errors"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/workspace"
)

var Kind shell

type shell struct{}

func (shell) Name() string         { return "shell" }
func (shell) Traits() grain.Traits { return 0 }
func (shell) Keys() []kind.Key     { return kind.Builtins("activities", "files") }

func (shell) Check(kind.Folder) error { return nil }

func (shell) Driver(w *workspace.Workspace) kind.Driver { return &driver{Workspace: w} }

type driver struct {
	*workspace.Workspace
	// killed is true if a deploy command died by a signal before it had set its outputs.
	killed bool
}

func (d *driver) hasCommands() bool {
	if d.Action == grain.Destroy {
		return len(d.Spec.Destroy.Commands) > 0
	}
	return len(d.Spec.Deploy.Commands) > 0
}

// Prepare does nothing for a run with no commands, which therefore cannot fail.
func (d *driver) Prepare(ctx context.Context) error {
	if !d.hasCommands() {
		return nil
	}
	d.addDeploymentSecrets()
	return d.Workspace.Prepare(ctx)
}

func (d *driver) Plan(context.Context) (kind.Plan, error) {
	return kind.Plan{}, errors.ErrUnsupported
}

func (d *driver) Apply(ctx context.Context, _ kind.Plan) error {
	if !d.hasCommands() {
		d.Note("run %s: %s has no %s commands", d.ID, d.Grain, d.Action)
		return d.BeginApply(ctx, grain.Intent{NoChanges: true, SameResources: true, SameOutputs: true})
	} else if d.Action == grain.Destroy {
		return d.destroy(ctx)
	}
	c := &commandRun{driver: d, activity: d.Spec.Deploy, inputs: d.Spec.Inputs, phase: "apply"}
	if err := c.setUp(ctx, d.Dir, nil); err != nil {
		return err
	} else if err := d.BeginApply(ctx, grain.Intent{NoChanges: true}); err != nil {
		return err
	}
	err := c.runCommands(ctx)
	if err == nil && d.Scripts.Release() {
		d.Note("a process that the commands started lives on; what it prints is no longer logged")
	}
	return err
}

// Finish reports the outputs of a failed run too, since what it made needs destroying.
func (d *driver) Finish(_ context.Context, result *grain.Result, err error) error {
	result.Killed, result.Outputs, result.LeftBehind = d.killed, d.MarkedOutputs(), d.LeftBehind
	return err
}

package shell

import (
	"context"
	"errors"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/workspace"
)

// driver runs a shell grain.
type driver struct {
	*workspace.Workspace
	// killed is as in a shellRun.
	killed bool
}

func (r *driver) hasCommands() bool {
	if r.Action == grain.Destroy {
		return len(r.Spec.Destroy.Commands) > 0
	}
	return len(r.Spec.Deploy.Commands) > 0
}

// Prepare does nothing for a run with no commands, which therefore cannot fail.
func (r *driver) Prepare(ctx context.Context) error {
	if !r.hasCommands() {
		return nil
	}
	r.addDeploymentSecrets()
	return r.Workspace.Prepare(ctx)
}

func (r *driver) Plan(context.Context) (kind.Plan, error) {
	return kind.Plan{}, errors.ErrUnsupported
}

func (r *driver) Apply(ctx context.Context, _ kind.Plan) error {
	if !r.hasCommands() {
		r.Note("run %s: %s has no %s commands", r.ID, r.Grain, r.Action)
		return r.BeginApply(ctx, grain.Intent{NoChanges: true, SameResources: true, SameOutputs: true})
	} else if r.Action == grain.Destroy {
		return r.destroy(ctx)
	}
	s := &commandRun{Workspace: r.Workspace, activity: r.Spec.Deploy, inputs: r.Spec.Inputs, phase: "apply"}
	if err := s.ready(ctx, r.Dir, nil); err != nil {
		return err
	} else if err := r.BeginApply(ctx, grain.Intent{NoChanges: true}); err != nil {
		return err
	}
	err := s.runCommands(ctx)
	r.killed = s.killed
	if err == nil && r.Scripts.Release() {
		r.Note("a process that the commands started lives on; what it prints is no longer logged")
	}
	return err
}

// Finish reports the outputs of a failed run too, since what it made needs destroying.
func (r *driver) Finish(_ context.Context, result *grain.Result, err error) error {
	result.Killed, result.Outputs, result.LeftBehind = r.killed, r.MarkedOutputs(), r.LeftBehind
	return err
}

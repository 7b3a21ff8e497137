package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/mask"
	"github.com/torq-env/torq/grain/runner/internal/plan"
	"github.com/torq-env/torq/grain/runner/internal/process"
	"github.com/torq-env/torq/grain/runner/internal/standin"
	"github.com/torq-env/torq/grain/tool"
)

const (
	killedWarning = "Terraform was killed while it changed resources. What it was creating at that moment " +
		"may exist without being in the state; the end of that run's log says what that was"
	maxReason = 4000
	// lastWords is how long a kind has to pass on what an interrupted Terraform printed.
	lastWords = time.Second
)

// errStale ends a run whose approved plan no longer fits the state.
var errStale = errors.New("the state has changed since the plan was made")

// run is one run under way.
type run struct {
	grain.Run
	runner *Runner
	host   Host
	// dir is the run's folder, root its copy of the source, and unit the grain's folder in that.
	dir, root, unit string
	stores          map[string]string

	secrets        mask.Set
	stdout, stderr io.WriteCloser

	// hookProcesses are those that hooks left running. They serve the run until Terraform has stopped.
	hookProcesses process.Group

	kind kind
	// kindCtx outlasts the run's own context until Terraform has stopped.
	kindCtx context.Context

	// mu guards what follows, which the stand-in's calls and the run's own steps take turns to use.
	mu        sync.Mutex
	environ   process.Environ
	terraform tool.Tool
	tools     grain.Tools
	work      *workspace
	// expect is the one of plan and apply that the kind may call now.
	expect string
	// failure is why Terraform last failed. refusal is torq's own first no, which nothing clears.
	failure, refusal error
	saved            plan.Bundle
	planned          *planned
	applied          bool
	applyCalled      bool
	outputs          map[string]grain.Output
	warnings         []string
}

func newRun(runner *Runner, dir string, order grain.Run, host Host) *run {
	r := &run{Run: order, runner: runner, host: host, dir: dir, tools: order.Tools, stores: map[string]string{}}
	r.stdout = r.secrets.Writer(logWriter{host, grain.Stdout})
	r.stderr = r.secrets.Writer(logWriter{host, grain.Stderr})
	for _, secret := range append(order.Spec.Secrets(), order.Secrets...) {
		r.secrets.AddJSON(secret)
	}
	return r
}

func (r *run) carryOut(ctx context.Context) grain.Result {
	ctx, stop := context.WithTimeoutCause(ctx, r.Spec.Timeout,
		fmt.Errorf("timed out after %s; the grain's `timeout` key allows more", r.Spec.Timeout))
	defer stop()
	outcome, err := r.withStandIn(ctx)
	idleErr := standin.WaitIdle(context.WithoutCancel(ctx), r.dir)
	r.hookProcesses.Close()
	_, _ = r.stdout.Close(), r.stderr.Close()
	killed := idleErr != nil || standin.Killed(r.dir)
	if killed {
		r.warn(killedWarning)
	}

	result := grain.Result{Outcome: outcome, Warnings: r.warnings, Killed: killed}
	if r.work != nil {
		result.Disown, result.StateComplete = r.work.disowned, r.work.complete
	}
	switch {
	case err == nil:
		result.Outputs = r.markedOutputs()
		return result
	case errors.Is(err, errStale) && r.Action == grain.Apply:
		result.Outcome = grain.Stale
	case ctx.Err() != nil && r.applyCalled:
		result.Outcome, err = grain.Failed, fmt.Errorf("%w; Terraform was interrupted, and its state is kept", context.Cause(ctx))
	case ctx.Err() != nil:
		result.Outcome, err = grain.Failed, context.Cause(ctx)
	default:
		result.Outcome = grain.Failed
	}
	result.Reason = shorten(r.secrets.Hide(err.Error()))
	r.note("%s: %s", result.Outcome, result.Reason)
	return result
}

// withStandIn prepares the run, and takes its steps while the stand-in's calls are answered.
func (r *run) withStandIn(ctx context.Context) (grain.Outcome, error) {
	if err := r.prepare(ctx); err != nil {
		return "", err
	}
	listener, err := standin.Listen(r.dir, r.runner.Executable, func(call *standin.Call) error { return r.answer(ctx, call) })
	if err != nil {
		return "", err
	}
	defer listener.Close()

	// Terraform alone is interrupted. Terragrunt would pass a signal on late, twice, or as a kill.
	kindCtx, stopKind := context.WithCancel(context.WithoutCancel(ctx))
	defer stopKind()
	defer context.AfterFunc(ctx, func() {
		listener.Close()
		time.AfterFunc(lastWords, stopKind)
	})()
	r.kindCtx = kindCtx

	if r.kind, err = r.newKind(ctx, listener.Path); err != nil {
		return "", err
	}
	if err := r.runHook(ctx, grain.PreInit); err != nil {
		return "", err
	}
	switch r.Action {
	case grain.Deploy:
		return r.deploy(ctx)
	case grain.Apply:
		return grain.Succeeded, r.apply()
	case grain.Destroy:
		return grain.Succeeded, r.destroy(ctx)
	}
	return "", fmt.Errorf("this agent does not know the action %q; upgrade it", r.Action)
}

func (r *run) deploy(ctx context.Context) (grain.Outcome, error) {
	if err := r.plan(); err != nil {
		return "", err
	}
	hookErr := r.runHook(ctx, grain.PostPlan)
	waits := hookErr == nil && r.Spec.Gated && !r.planned.noChanges
	// A plan that its hook refused is worth reading too.
	if err := errors.Join(hookErr, r.savePlan(ctx, waits)); err != nil {
		return "", err
	}
	if waits {
		r.note("the plan %s waits for approval", r.planned.digest)
		return grain.Planned, nil
	}
	return grain.Succeeded, r.apply()
}

func (r *run) destroy(ctx context.Context) error {
	if _, hooked := r.Spec.Hooks[grain.PreDestroy]; hooked {
		if err := r.drive("init", r.kind.Init); err != nil {
			return err
		}
		if err := r.runHook(ctx, grain.PreDestroy); err != nil {
			return err
		}
	}
	if err := r.plan(); err != nil {
		if ctx.Err() != nil || !r.holdsNothing() {
			return err
		}
		// What kept a grain from making anything may well keep it from planning, too.
		r.note("the destroy plan failed, but the state holds nothing to destroy")
		return r.host.BeginApply(ctx, grain.Intent{NoChanges: true, Tools: r.tools})
	}
	if err := r.savePlan(ctx, false); err != nil {
		return err
	}
	return r.apply()
}

func (r *run) plan() error {
	return r.drive("plan", func(ctx context.Context) error {
		return r.kind.Plan(ctx, r.planFile(), r.Action == grain.Destroy)
	})
}

func (r *run) apply() error {
	return r.drive("apply", func(ctx context.Context) error {
		return r.kind.Apply(ctx, r.planFile(), r.Action == grain.Destroy)
	})
}

// drive has the kind take one step. The kind's own success proves nothing: Terragrunt may ignore an
// error, fall back on a mock, or skip the unit.
func (r *run) drive(command string, step func(context.Context) error) error {
	r.mu.Lock()
	r.expect = command
	r.mu.Unlock()
	err := step(r.kindCtx)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.expect = ""
	reached := map[string]bool{"init": r.work != nil, "plan": r.planned != nil, "apply": r.applied}
	switch {
	case r.refusal != nil:
		return r.refusal
	case r.failure != nil:
		return r.failure
	case err != nil:
		return err
	case !reached[command]:
		return fmt.Errorf("%s succeeded without running Terraform's %s through torq; remove `skip` or `exclude` from the unit",
			r.Spec.Kind, command)
	}
	return nil
}

func (r *run) planFile() string     { return filepath.Join(r.dir, "plan.tfplan") }
func (r *run) planJSONFile() string { return filepath.Join(r.dir, "plan.json") }

// markedOutputs calls an output sensitive if it contains a secret, though Terraform does not.
func (r *run) markedOutputs() map[string]grain.Output {
	for name, output := range r.outputs {
		output.Sensitive = output.Sensitive || r.secrets.Contains(output.Value)
		r.outputs[name] = output
	}
	return r.outputs
}

func shorten(reason string) string {
	if len(reason) > maxReason {
		reason = reason[:maxReason] + "… (the log has the rest)"
	}
	return strings.ToValidUTF8(reason, "")
}

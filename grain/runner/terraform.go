package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/runner/internal/standin"
)

const (
	killedWarning = "Terraform was killed while it changed resources. What it was creating at that moment " +
		"may exist without being in the state; the end of that run's log says what that was"
	crashedWarning = "a provider died while it changed resources. What it was creating at that moment " +
		"may exist without being in the state; that run's errors say what that was"
	printedWarning = "Terraform could not write its last state to the agent's disk. What that run created " +
		"may exist without being in the state; its plan and its log say what that was"
	// outputGrace is how long a kind has to pass on what an interrupted Terraform printed.
	outputGrace = time.Second
)

// errStale ends a run whose approved plan no longer fits the state.
var errStale = errors.New("the state has changed since the plan was made")

// runTerraform carries out the run of a kind that has a state, and waits until Terraform has stopped.
func (r *run) runTerraform(ctx context.Context) (grain.Result, error) {
	outcome, err := r.withStandIn(ctx)
	idleErr := standin.WaitIdle(context.WithoutCancel(ctx), r.dir)
	r.scripts.Close()
	result := grain.Result{Outcome: outcome, Killed: idleErr != nil || standin.Killed(r.dir)}
	if result.Killed {
		r.warn(killedWarning)
	} else if r.providerDied {
		result.Killed = true
		r.warn(crashedWarning)
	}
	var warning string
	if result.Files, warning = leftFiles(r.dir); warning != "" {
		r.warn(warning)
	}
	if r.work != nil {
		result.Disown, result.StateComplete, result.Unwritten = r.work.disowned, r.work.complete, r.work.unwritten
	}
	return result, err
}

// withStandIn prepares the run, and takes its steps while the stand-in's calls are answered.
func (r *run) withStandIn(ctx context.Context) (grain.Outcome, error) {
	if err := r.prepare(ctx); err != nil {
		return "", err
	}
	listener, err := r.listen(ctx)
	if err != nil {
		return "", err
	}
	defer listener.Close()

	// Terraform alone is interrupted. Terragrunt would pass a signal on late, twice, or as a kill.
	kindCtx, stopKind := context.WithCancel(context.WithoutCancel(ctx))
	defer stopKind()
	defer context.AfterFunc(ctx, func() {
		listener.Close()
		time.AfterFunc(outputGrace, stopKind)
	})()
	r.kindCtx = kindCtx

	if err := r.readyTree(ctx); err != nil {
		return "", err
	}
	switch r.Action {
	case grain.Deploy:
		return r.deploy(ctx)
	case grain.Apply:
		return grain.Succeeded, r.apply()
	case grain.Destroy:
		return grain.Succeeded, r.destroy(ctx)
	case grain.Preview, grain.Drift, grain.PreviewDestroy:
		return grain.Planned, r.inspect(ctx)
	}
	return "", fmt.Errorf("this agent does not know the action %q; upgrade it", r.Action)
}

// listen has the run answer the stand-in's calls.
func (r *run) listen(ctx context.Context) (*standin.Listener, error) {
	listener, err := standin.Listen(r.dir, r.runner.Executable, func(call *standin.Call) error { return r.answer(ctx, call) })
	if err == nil {
		r.standIn = listener.Path
	}
	return listener, err
}

// readyTree takes the run up to the kind's first command.
func (r *run) readyTree(ctx context.Context) error {
	if r.Spec.Unit != "" {
		if err := r.enterUnit(ctx); err != nil {
			return err
		}
	}
	if err := r.fetchLeftFiles(ctx); err != nil {
		return err
	} else if err := r.restorePlanFiles(); err != nil {
		return err
	}
	chosen, err := r.newKind(ctx)
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.kind = chosen
	r.mu.Unlock()
	if r.hasHook(terraform.PreInit) {
		if err := r.mark(&r.files.hookBegan); err != nil {
			return err
		} else if err := r.runHook(ctx, terraform.PreInit); err != nil {
			return err
		}
	}
	// What the plan was made with beats what the hook has just made anew.
	if err := r.restorePlanFiles(); err != nil {
		return err
	} else if err := r.prepareTerragrunt(ctx); err != nil {
		return err
	}
	return r.mark(&r.files.toolBegan)
}

func (r *run) deploy(ctx context.Context) (grain.Outcome, error) {
	if same, err := r.fetchesTheSame(ctx); same || err != nil {
		return grain.Unchanged, err
	}
	if err := r.plan(); err != nil {
		return "", err
	}
	hookErr := r.runPostPlan(ctx)
	waits := hookErr == nil && r.Spec.Gated && (!r.planned.noChanges || r.AlwaysAsks)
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
	if r.hasHook(terraform.PreDestroy) {
		if err := r.drive("init", r.kind.Init); err != nil {
			return err
		}
		if err := r.runHook(ctx, terraform.PreDestroy); err != nil {
			r.vetoed = true
			return err
		}
	}
	if err := r.plan(); err != nil {
		if ctx.Err() != nil || !r.holdsNothing() {
			return err
		}
		// What kept a grain from making anything may well keep it from planning, too.
		r.note("the destroy plan failed, but the state holds nothing to destroy")
		return protocol.BeginApply.Send(ctx, r.host, grain.Intent{NoChanges: true, Tools: r.tools, LeftBehind: r.leftBehind})
	}
	if err := r.savePlan(ctx, false); err != nil {
		return err
	}
	return r.apply()
}

func (r *run) plan() error {
	return r.drive("plan", func(ctx context.Context) error {
		return r.kind.Plan(ctx, r.planFile(), r.plansRemoval())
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
	case r.failure != nil:
		// Whatever torq refused after that is only its echo.
		return r.failure
	case r.refusal != nil:
		return r.refusal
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

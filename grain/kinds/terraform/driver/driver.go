// Package driver runs the grains that end in Terraform or OpenTofu.
//
// It has a front end, Terragrunt or terraform-exec, init, plan and apply. Every call that the front end makes to
// Terraform comes back to the run through the stand-in. There the run has the last word on backend, state and variables,
// and only there does it learn that a plan or an apply really happened.
//
// driver.go has the steps, calls.go answers the stand-in, and init.go, plan.go and apply.go handle its three commands.
package driver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/plan"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/remotecode"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/settings"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/terragrunt"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/toolchain"
	"github.com/torq-env/torq/grain/kinds/terraform/providercache"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/workspace"
)

// run drives one run of a kind that ends in Terraform.
type run struct {
	toolchain.Toolchain
	providers providercache.Client
	// candidates are the folders that a Discover run takes for units.
	candidates []string
	// stacks are the folders of those that the unit depends on as a whole.
	stacks []string

	settings settings.Settings
	// access digests the credentials and settings that the run began with.
	access grain.Access
	code   *remotecode.Keeper
	// fetcher is the Terragrunt that is generating stacks, if one is, and fetchFailure the first source that it could not get.
	fetcher      atomic.Pointer[terragrunt.Unit]
	fetchFailure atomic.Pointer[error]

	// locking reads what the tools print, for the sign that Terraform holds its lock.
	locking lockWatch

	frontend frontend
	// frontendCtx outlasts the run's own context until Terraform has stopped.
	frontendCtx context.Context

	// The workspace's lock guards what follows, which the stand-in's calls and the run's own steps take turns to use.
	work *workdir
	// noWorkspace is true if an empty managed state stands in for a workspace that this run may not create.
	noWorkspace bool
	// requested is the command that the kind has been asked to run: init, plan or apply.
	requested string
	// failure is why Terraform last failed. refusal is the first call that torq itself refused, and is never cleared.
	failure, refusal error
	// lastInit and lastPlan are what the kind last called those commands with.
	lastInit, lastPlan *standin.Request
	// inputs are the values of the module's variables that the grain gives, and read the outputs of other units that it has asked for.
	inputs      map[string]json.RawMessage
	outputsRead grain.Dependencies
	files       runFiles
	// variables are the -var and -var-file options for torq's own commands, if the module needs any before a plan.
	variables standin.Flags
	// stateProviders are those that a managed state needs.
	stateProviders []string
	hosting        hostingState
	bundle         plan.Bundle
	planned        *planned
	applied        bool
	vetoed         bool
	// providerDied is true if one did so during the apply.
	providerDied bool
	// cleanups are called when the run ends, the last first.
	cleanups []func()
}

// outputGrace is how long Terragrunt has to pass on what an interrupted Terraform printed.
const outputGrace = time.Second

// New returns the driver of a run.
func New(w *workspace.Workspace, cache providercache.Cache) kind.Driver {
	r := &run{
		Toolchain: toolchain.Toolchain{Workspace: w, Versions: w.Tools}, settings: settings.Settings{Workspace: w},
		providers: providercache.Client{Cache: cache, Workspace: w}, outputsRead: grain.Dependencies{},
	}
	w.Tap = &r.locking
	return r
}

// Prepare takes the run up to the first command of its tool, and has it answer the stand-in's calls from then on.
func (r *run) Prepare(ctx context.Context) error {
	if err := r.Workspace.Prepare(ctx); err != nil {
		return err
	}
	r.code = remotecode.New(r.Host, filepath.Join(r.Dir, "code"), r.Code)
	r.digestAccess()
	if err := r.settings.Read(ctx); err != nil {
		return err
	} else if err := r.loadPlan(); err != nil {
		return err
	}
	listener, err := r.listen(ctx)
	if err != nil || r.Action == grain.Discover {
		return err
	}
	// Terraform alone is interrupted. Terragrunt would pass a signal on late, twice, or as a kill.
	frontendCtx, stopFrontend := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() {
		listener.Close()
		time.AfterFunc(outputGrace, stopFrontend)
	})
	r.frontendCtx, r.cleanups = frontendCtx, append(r.cleanups, stopFrontend, func() { unwatch() })
	return r.prepareTree(ctx)
}

// Plan plans, between the hooks that belong to the run's action.
func (r *run) Plan(ctx context.Context) (kind.Plan, error) {
	if err := r.beforePlan(ctx); err != nil {
		return kind.Plan{}, err
	}
	err := r.runFrontend("plan", func(ctx context.Context) error {
		return r.frontend.Plan(ctx, r.planFile(), r.PlansRemoval())
	})
	if err != nil {
		return r.planFailed(ctx, err)
	}
	var hookErr error
	if r.Action == grain.Deploy || r.Action == grain.Preview {
		hookErr = r.runPostPlan(ctx)
	}
	plan, err := r.finishPlan(ctx, hookErr == nil && r.WaitsAtGate(r.planned.noChanges))
	return plan, errors.Join(hookErr, err)
}

func (r *run) beforePlan(ctx context.Context) error {
	switch {
	case r.Action == grain.Deploy && r.Code.Applied != "":
		return r.checkCodeMoved(ctx)
	case r.Action != grain.Destroy || !r.HasHook(terraform.PreDestroy):
		return nil
	}
	if err := r.runFrontend("init", r.frontend.Init); err != nil {
		return err
	}
	err := r.runHook(ctx, terraform.PreDestroy)
	r.vetoed = err != nil
	return err
}

// planFailed lets the teardown of an empty state succeed. What kept a grain from making anything may well keep it from
// planning too.
func (r *run) planFailed(ctx context.Context, err error) (plan kind.Plan, _ error) {
	if !r.PlansRemoval() || ctx.Err() != nil || !r.holdsNothing() {
		return plan, err
	}
	r.Note("the destroy plan failed, but the state holds nothing to destroy")
	if r.Action.Inspects() {
		plan.Digest, plan.Text = digestOf(nil), "No changes. The state holds nothing to destroy.\n"
	}
	return plan, nil
}

// Apply applies the plan that the run has made or loaded.
func (r *run) Apply(ctx context.Context, plan kind.Plan) error {
	if plan.Digest == "" {
		return r.BeginApply(ctx, grain.Intent{NoChanges: true, Tools: r.Versions, LeftBehind: r.LeftBehind})
	}
	return r.runFrontend("apply", func(ctx context.Context) error { return r.frontend.Apply(ctx, r.planFile(), r.Action == grain.Destroy) })
}

func (r *run) isTerragrunt() bool { return r.Spec.Kind == terraform.Terragrunt.Name() }

// listen has the run answer the stand-in's calls.
func (r *run) listen(ctx context.Context) (*standin.Listener, error) {
	listener, err := standin.Listen(r.Dir, r.providers.Cache.Executable, func(call *standin.Call) error { return r.answer(ctx, call) })
	if err == nil {
		r.StandIn, r.cleanups = listener.Path, append(r.cleanups, func() { listener.Close() })
	}
	return listener, err
}

// prepareTree takes the run up to the kind's first command.
func (r *run) prepareTree(ctx context.Context) error {
	if r.Spec.Unit != "" {
		if err := r.enterUnit(ctx); err != nil {
			return err
		}
	}
	if err := r.FetchLeftFiles(ctx); err != nil {
		return err
	} else if err := r.restorePlanFiles(); err != nil {
		return err
	}
	chosen, err := r.newFrontend(ctx)
	if err != nil {
		return err
	}
	r.Mu.Lock()
	r.frontend = chosen
	r.Mu.Unlock()
	if r.HasHook(terraform.PreInit) {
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

// runFrontend has the kind take one step. The kind's own success proves nothing: Terragrunt may ignore an
// error, fall back on a mock, or skip the unit.
func (r *run) runFrontend(command string, step func(context.Context) error) error {
	r.Mu.Lock()
	r.requested = command
	r.Mu.Unlock()
	err := step(r.frontendCtx)

	r.Mu.Lock()
	defer r.Mu.Unlock()
	r.requested = ""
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

func (r *run) readModule(dir string) tfconfig.Module {
	return tfconfig.Read(tfconfig.Disk{}, dir, r.Spec.Engine)
}

func (r *run) planFile() string     { return filepath.Join(r.Dir, "plan.tfplan") }
func (r *run) planJSONFile() string { return filepath.Join(r.Dir, "plan.json") }

// runHook tells the hook where Terraform, the module and the plan are.
func (r *run) runHook(ctx context.Context, name string) error {
	if !r.HasHook(name) {
		return nil
	}
	environ := r.ChildEnviron().With(r.inputsEnviron())
	modulePath := r.SourceDir
	if r.work != nil {
		modulePath = r.work.dir
	}
	for name, value := range map[string]string{
		"TF_EXECUTABLE": r.Engine.Path, "TF_MODULE_PATH": modulePath,
		"TF_PLAN_PATH": r.planFile(), "TF_PLAN_JSON_PATH": r.planJSONFile(),
	} {
		environ["TORQ_"+name], environ["TORQUE_"+name] = value, value
	}
	return r.RunHook(ctx, name, environ)
}

func (r *run) runPostPlan(ctx context.Context) error {
	if !r.HasHook(terraform.PostPlan) {
		return nil
	} else if err := r.mark(&r.files.postPlanBegan); err != nil {
		return err
	}
	return r.runHook(ctx, terraform.PostPlan)
}

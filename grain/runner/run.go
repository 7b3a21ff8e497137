package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds"
	"github.com/torq-env/torq/grain/kinds/shell"
	"github.com/torq-env/torq/grain/mask"
	"github.com/torq-env/torq/grain/runner/internal/hook"
	"github.com/torq-env/torq/grain/runner/internal/plan"
	"github.com/torq-env/torq/grain/runner/internal/process"
	"github.com/torq-env/torq/grain/runner/internal/remotecode"
	"github.com/torq-env/torq/grain/runner/internal/standin"
	"github.com/torq-env/torq/grain/runner/internal/terragrunt"
	"github.com/torq-env/torq/grain/tool"
)

const maxReason = 4000

// run is one run under way.
type run struct {
	grain.Run
	runner *Runner
	host   Host
	// dir is the run's folder, root its copy of the source, and unit the grain's folder in that.
	dir, root, unit string
	// stores has the folder of each unpacked snapshot, by its digest.
	stores map[string]string
	// candidates are the folders that a Discover run takes for units.
	candidates []string
	// stacks are the folders of those that the unit depends on as a whole.
	stacks []string

	settings settings
	// access digests the credentials and settings that the run began with.
	access grain.Access
	// standIn is the link that stands in for Terraform, once the run answers it.
	standIn string
	code    *remotecode.Keeper
	// fetcher is the Terragrunt that is generating stacks, if one is, and fetchFailure the first source that it could not get.
	fetcher      atomic.Pointer[terragrunt.Unit]
	fetchFailure atomic.Pointer[error]

	secrets        mask.Set
	stdout, stderr io.WriteCloser
	// locking reads what the tools print, for the sign that Terraform holds its lock.
	locking lockWatch

	// scripts holds the processes of hooks and commands, and those that they left running.
	scripts process.Group

	kind kind
	// kindCtx outlasts the run's own context until Terraform has stopped.
	kindCtx context.Context

	// mu guards what follows, which the stand-in's calls and the run's own steps take turns to use.
	mu        sync.Mutex
	environ   process.Environ
	terraform tool.Tool
	tools     grain.Tools
	work      *workdir
	// deadline is that of the order's context, which a worker's own lacks.
	deadline time.Time
	// noWorkspace is true if an empty managed state stands in for a workspace that this run may not create.
	noWorkspace bool
	// expect is the command that the kind has been asked to run: init, plan or apply.
	expect string
	// failure is why Terraform last failed. refusal is the first call that torq itself refused, and is never cleared.
	failure, refusal error
	// lastInit and lastPlan are what the kind last called those commands with.
	lastInit, lastPlan *standin.Request
	// inputs are the values of the module's variables that the grain gives, and read the outputs of other units that it has asked for.
	inputs map[string]json.RawMessage
	read   grain.Dependencies
	files  runFiles
	// variables are the -var and -var-file options for torq's own commands, if the module needs any before a plan.
	variables standin.Flags
	// stateProviders are those that a managed state needs.
	stateProviders []string
	hosting        hostingState
	saved          plan.Bundle
	planned        *planned
	applied        bool
	vetoed         bool
	applyCalled    bool
	// providerDied is true if one did so during the apply.
	providerDied bool
	outputs      map[string]grain.Output
	warnings     []string
	// leftBehind is what no teardown will remove.
	leftBehind []string
	// closers are closed when the run ends.
	closers []io.Closer
}

func newRun(runner *Runner, dir string, order grain.Run, host Host) *run {
	if order.Action.Inspects() {
		host = planOnlyHost{host}
	}
	r := &run{Run: order, runner: runner, host: host, dir: dir, tools: order.Tools, stores: map[string]string{}, read: grain.Dependencies{}}
	r.stdout = r.secrets.Writer(io.MultiWriter(&r.locking, logWriter{host, grain.Stdout}))
	r.stderr = r.secrets.Writer(logWriter{host, grain.Stderr})
	for _, secret := range append(r.Spec.Secrets(), r.Secrets...) {
		r.addSecret(secret)
	}
	return r
}

// addSecret also hides it from the trace of a script that says set -x.
func (r *run) addSecret(secret json.RawMessage) { r.secrets.AddSpelled(secret, traced) }

var traced = &mask.Spelling{Of: func(secret json.RawMessage) []string { return hook.Traced(grain.Value{JSON: secret}.Text()) }}

func (r *run) carryOut(ctx context.Context) grain.Result {
	carryOut := r.runTerraform
	switch {
	case r.Action.Provisions():
		carryOut = r.provision
	case !kinds.Traits(r.Spec.Kind).Has(grain.TerraformState):
		carryOut = r.runShell
	case r.Action == grain.Discover:
		carryOut = r.discover
	}
	result, err := carryOut(ctx)
	for _, closer := range append(r.closers, r.stdout, r.stderr) {
		_ = closer.Close()
	}

	result.Warnings, result.Vetoed = r.warnings, r.vetoed
	if !kinds.Traits(r.Spec.Kind).Has(grain.TerraformState) || r.applyCalled {
		result.LeftBehind = r.leftBehind
	}
	if err == nil || r.Spec.Kind == shell.Kind.Name() {
		result.Outputs = r.markedOutputs()
	}
	switch {
	case err == nil:
		return result
	case (errors.Is(err, errStale) || errors.Is(err, errRetried)) && r.Action == grain.Apply:
		result.Outcome = grain.Stale
	case ctx.Err() != nil && r.applyCalled:
		result.Outcome, err = grain.Failed, fmt.Errorf("%w; Terraform was interrupted, and its state is kept", context.Cause(ctx))
	case ctx.Err() != nil:
		result.Outcome, err = grain.Failed, context.Cause(ctx)
	default:
		result.Outcome = grain.Failed
		// After a kill or an unwritten state, somebody has to look first.
		result.Transient = !r.runsUserCommands() && !result.Killed && (r.work == nil || !r.work.unwritten) && isTransient(err)
	}
	if grain.IsDiskFull(err) && !r.runsUserCommands() && !permanentText.MatchString(err.Error()) {
		// What a user's own command printed may be about any machine.
		err = fmt.Errorf("%s\n%w", grain.DiskFullAdvice, err)
	}
	result.Reason = shorten(r.secrets.Hide(err.Error()))
	r.note("%s: %s", result.Outcome, result.Reason)
	return result
}

// runsUserCommands is true of shell grains and provisioners, whose errors are not Terraform's.
func (r *run) runsUserCommands() bool {
	return !kinds.Traits(r.Spec.Kind).Has(grain.TerraformState) || r.Action.Provisions()
}

// markedOutputs calls an output sensitive if it contains a secret, though its maker does not.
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

// Package runner carries out one run of a grain, in a private folder.
//
// It unpacks the source, chooses the tools, and has the grain's kind init, plan and apply. Every
// call of Terraform, whether from Terragrunt or terraform-exec, comes back to the run through the
// stand-in. There the run has the last word on backend, state and variables, and there alone it
// learns that a plan or an apply really happened.
//
// A shell grain has no tools, state or stand-in: its commands run one after another. Provisioners
// have runs of their own, which need none of those either.
//
// With a sandbox, all of this happens in a worker: a confined process of the run's own, which asks the agent only for
// its [Host] and to fill the caches. So every file that the run opens, and every process that it starts, is confined
// with no further care.
package runner

import (
	"context"
	"io"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/runner/internal/providers"
	"github.com/torq-env/torq/grain/runner/internal/standin"
	"github.com/torq-env/torq/grain/sandbox"
	"github.com/torq-env/torq/grain/tool"
)

// Runner carries out runs, any number at once.
type Runner struct {
	// Tools provides Terraform, OpenTofu and Terragrunt. Its folder also holds the shared providers.
	Tools *tool.Cache
	// Executable is the path of the stand-in: any program that imports this package, as a rule the
	// running one. It must stay in place while runs last.
	Executable string
	// Environ is what runs inherit, as NAME=value pairs.
	Environ []string
	// Sandbox, if set, confines every run. Its policy must show the folder of Tools, which must be guarded.
	Sandbox *sandbox.Sandbox

	stocker providers.Stocker
	// agent is set in a worker.
	agent *agentCaches
	// socketsExposed is true in a worker whose sandbox lets other runs reach its sockets.
	socketsExposed bool
}

// Host is a run's way to the server. Its calls wait out an outage, so an error is final.
type Host interface {
	protocol.Sender
	Snapshot(ctx context.Context, digest string) (io.ReadCloser, error)
	// WatchState has every whole, new version of these files uploaded, even after a crash. A later
	// file beats those before it.
	WatchState(files ...string) error
	// KeepState has a state uploaded that could not be written to disk. It beats every watched file.
	KeepState(state []byte)
	// HoldLock says which lock the run holds on its remote state, or with a zero one that it holds none.
	HoldLock(lock grain.Lock)
	// Progress and Log do not wait for the server.
	Progress(progress grain.Progress)
	Log(stream grain.Stream, text string)
}

// Run carries out a run in dir, which only its owner may read. When ctx ends, as it must by the
// timeout of the order, the tools are interrupted and waited for, and the result gives the context's cause.
func (r *Runner) Run(ctx context.Context, dir string, order grain.Run, host Host) grain.Result {
	if r.Sandbox != nil {
		return r.runConfined(ctx, dir, order, host)
	}
	deadline, _ := ctx.Deadline()
	return r.runUntil(ctx, deadline, dir, order, host)
}

func (r *Runner) runUntil(ctx context.Context, deadline time.Time, dir string, order grain.Run, host Host) grain.Result {
	run := newRun(r, dir, order, host)
	run.deadline = deadline
	return run.carryOut(ctx)
}

// Abandoned waits for the tools of the run in dir, whose agent died, and returns the result to report for it.
func Abandoned(ctx context.Context, dir string) (grain.Result, error) {
	if err := standin.WaitIdle(ctx, dir); err != nil {
		return grain.Result{}, err
	}
	result := abandonedCommands(ctx, dir)
	switch {
	case standin.Printed(dir):
		const reason = grain.DiskFullAdvice + "\nTerraform could not write its last state, and its agent did not live to deliver it; see the warning"
		result = grain.Result{Outcome: grain.Failed, Reason: reason, Killed: true, Warnings: []string{printedWarning}}
	case standin.Killed(dir):
		const reason = "Terraform was killed along with its agent, and could not save its last state; see the warning, and then retry"
		result = grain.Result{Outcome: grain.Failed, Reason: reason, Killed: true, Warnings: []string{killedWarning}}
	}
	var warning string
	if result.Files, warning = leftFiles(dir); warning != "" {
		// It may name a file after a secret, and nothing here knows those.
		result.Warnings = append(result.Warnings, "some of the files that the apply left could not be kept for later runs")
	}
	return result, nil
}

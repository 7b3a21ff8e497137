// Package runner carries out one run of a grain, in a private folder.
//
// It gives the driver of the grain's kind a workspace, and takes it through the steps of the run's action: plan, wait at
// the gate or apply. Provisioners have runs of their own.
//
// With a sandbox, all of this happens in a worker: a confined process of the run's own, which asks the agent only for
// its calls to the server and to fill the caches. So every file that the run opens, and every process that it starts,
// is confined with no further care.
package runner

import (
	"context"
	"path/filepath"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds"
	"github.com/torq-env/torq/grain/kinds/terraform/driver"
	"github.com/torq-env/torq/grain/kinds/terraform/providercache"
	"github.com/torq-env/torq/grain/sandbox"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/workspace"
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

	fetcher providercache.Fetcher
	// agent is set in a worker.
	agent *workerMachine
}

// Run carries out a run in dir, which only its owner may read. When ctx ends, as it must by the
// timeout of the order, the tools are interrupted and waited for, and the result gives the context's cause.
func (r *Runner) Run(ctx context.Context, dir string, run grain.Run, host workspace.Host) grain.Result {
	if r.Sandbox != nil {
		return r.runConfined(ctx, dir, run, host)
	}
	deadline, _ := ctx.Deadline()
	return r.runUntil(ctx, deadline, dir, run, host)
}

func (r *Runner) providers() providercache.Cache {
	cache := providercache.Cache{Dir: filepath.Join(r.Tools.Dir(), "providers"), Executable: r.Executable, Sandbox: r.Sandbox, Environ: r.inherited(), Fetcher: &r.fetcher}
	if r.agent != nil {
		cache.Agent, cache.SocketsExposed = r.agent.peer, r.agent.socketsExposed
	}
	return cache
}

// recoverRun waits for the tools of the run in dir, whose agent died, and returns the result to report for it. The
// folder does not say what kind the run was, so each is asked.
func recoverRun(ctx context.Context, dir string) (grain.Result, error) {
	result := grain.Result{Outcome: grain.Interrupted}
	for _, k := range kinds.All {
		if recoverer, ok := k.(kind.Recoverer); ok {
			recoverer.Recover(ctx, dir, &result)
		}
	}
	err := driver.Recover(ctx, dir, &result)
	return result, err
}

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime/pprof"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/torq-env/torq/api"
	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/grain/agent"
	"github.com/torq-env/torq/grain/runner"
	"github.com/torq-env/torq/store/storetest"
)

const (
	churnGrains, churnAgents = 5, 20
	// churnCallers is how many environments are under way at once, which keeps every agent busy.
	churnCallers = 40
)

func (b *bench) churnOnSQLite(ctx context.Context) error {
	return b.churn(ctx, "SQLite", filepath.Join(b.dir, "churn.db"))
}

func (b *bench) churnOnPostgres(ctx context.Context) error {
	postgres, err := storetest.StartDurable()
	if err != nil {
		return err
	}
	return errors.Join(b.churn(ctx, "PostgreSQL", postgres.URL("postgres")), postgres.Remove())
}

// churn launches and ends environments through the REST API, with the server and its agents in this process.
func (b *bench) churn(ctx context.Context, database, address string) error {
	var bare, ours costs
	shells := b.environments * churnGrains * 2
	err := bare.add(spent(func() error {
		return inParallel(2, shells, func(int) error { return b.command(ctx, b.dir, "/bin/bash", "-c", "true").Run() })
	}))
	if err != nil {
		return err
	}
	err = b.withEngine(ctx, address, func(e *engine.Engine, launch envs.Launch) error {
		defer b.startAgents(ctx, e)()
		front := httptest.NewServer(api.New(e, api.Process{Log: errorLog, Stopping: func() bool { return false }}))
		defer front.Close()
		pooled := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: churnCallers}}
		caller, err := client.New(client.Config{URL: front.URL, Token: e.Access.AdminToken(), HTTP: pooled})
		if err != nil {
			return err
		}
		request := wire.LaunchRequest{Blueprint: "bench", File: &wire.BlueprintFile{
			Path: blueprintFile, Content: []byte(shellChain(churnGrains, "true")), Snapshot: launch.Snapshots[""],
		}}
		return b.profiled(func() error {
			return ours.add(spent(func() error {
				return inParallel(churnCallers, b.environments, func(int) error { return launchAndEnd(ctx, caller, request) })
			}))
		})
	})
	if err == nil {
		heading("Launch and end %d environments of %d shell grains on %s: none lost, and no request failed", b.environments, churnGrains, database)
		line("torq", "wall %s, CPU %s without the database's", short(ours.wall[0]), short(ours.cpu[0]))
		line("bare shells", "wall %s, CPU %s", short(bare.wall[0]), short(bare.cpu[0]))
		line("ratio", "wall %s", verdict(ratio(ours.wall[0], bare.wall[0]), 12))
	}
	return err
}

func (b *bench) startAgents(ctx context.Context, e *engine.Engine) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	tasks.Go(func() { e.Run(ctx) })
	for i := range churnAgents {
		worker := &agent.Agent{
			Server: agent.InProcess{Engine: e.Dispatch.LocalSession()}, Dir: filepath.Join(b.dir, fmt.Sprint("agent-", i)), MaxRuns: 1, Log: errorLog,
			Runner: &runner.Runner{Tools: b.tools, Executable: b.torq, Environ: b.environ},
		}
		tasks.Go(func() { _ = worker.Run(ctx, ctx) })
	}
	return func() {
		cancel()
		tasks.Wait()
	}
}

func launchAndEnd(ctx context.Context, caller *client.Client, request wire.LaunchRequest) error {
	env, err := caller.Start(ctx, request)
	for err == nil && env.Status == wire.Launching {
		env, err = caller.Watch(ctx, env)
	}
	if err == nil && env.Status == wire.Active {
		env, err = caller.End(ctx, env.ID, wire.EndRequest{})
	}
	for err == nil && env.Status == wire.Ending {
		env, err = caller.Watch(ctx, env)
	}
	for name, g := range env.Grains {
		if err == nil && (env.Status != wire.Ended || g.Status != "destroyed") {
			err = fmt.Errorf("%s is %s, and its grain %s %s: %s", env.Name, env.Status, name, g.Status, g.Reason)
		}
	}
	return err
}

// inParallel does count tasks, workers at a time. It stops early if one fails.
func inParallel(workers, count int, do func(task int) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(workers)
	for task := 0; task < count && failed.Err() == nil; task++ {
		group.Go(func() error { return do(task) })
	}
	return group.Wait()
}

// spent measures the time that work costs this process and its children.
func spent(work func() error) (cost, error) {
	cpu := func() (used time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			_ = syscall.Getrusage(who, &usage)
			used += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		return used
	}
	start, before := time.Now(), cpu()
	err := work()
	return cost{time.Since(start), cpu() - before}, err
}

func (b *bench) profiled(work func() error) error {
	if b.profile == "" {
		return work()
	}
	file, err := os.Create(b.profile)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return work()
}

package agent

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
)

const (
	// shipEvery is the interval between uploads of new log lines, progress and state.
	shipEvery = 200 * time.Millisecond
	// shutdownTimeout is how long an agent that was told to stop goes on trying to deliver.
	shutdownTimeout = 10 * time.Second
)

var (
	errCancelled = errors.New("cancelled")
	errOverdue   = errors.New("timed out, having first waited for the grain's last run to stop")
)

// job is a run that the agent holds.
type job struct {
	agent  *Agent
	token  string
	folder *folder
	states stateFiles
	logs   logBuffer

	mu sync.Mutex
	// progress is nil once it has been shipped.
	progress *grain.Progress
	// reported is the newest progress, shipped or not.
	reported grain.Progress
	// unwritten is a state that the run could not put on disk.
	unwritten []byte
	claimed   time.Time
	steps     []grain.Step
}

// execute runs a claimed run, and delivers its result.
func (a *Agent) execute(running context.Context, lease grain.Lease) {
	j := &job{agent: a, token: lease.Token, claimed: time.Now()}
	ctx, interrupt := context.WithCancelCause(context.WithoutCancel(running))
	defer interrupt(nil)
	defer context.AfterFunc(running, func() { interrupt(errStopped) })()
	defer background(running, func(ctx context.Context) { j.keepLease(ctx, lease.Duration, interrupt) })()
	// The server's deadline counts from the claim, however long the folder keeps the run waiting.
	ctx, stop := context.WithTimeoutCause(ctx, lease.Run.Spec.Timeout+time.Minute, errOverdue)
	defer stop()
	defer a.folders.lock(lease.Run.Instance)()
	limited, stop := context.WithTimeoutCause(ctx, lease.Run.Spec.Timeout,
		fmt.Errorf("timed out after %s; the grain's `timeout` key allows more", lease.Run.Spec.Timeout))
	defer stop()

	dir := filepath.Join(a.Dir, lease.Run.Instance)
	var err error
	if j.folder, err = createFolder(dir, lease); err != nil {
		result := grain.Result{Outcome: grain.Failed, Reason: fmt.Sprintf("make the run's folder: %v", err)}
		if grain.IsDiskFull(err) {
			result.Reason = grain.DiskFullAdvice + "\n" + result.Reason
		}
		_ = protocol.Finish.Send(running, j, result)
		return
	}
	j.logs.journal = createJournal(j.folder.dir, a.Log)
	defer j.logs.journal.close()
	stopShipping := background(running, j.keepShipping)
	result := a.Runner.Run(limited, dir, lease.Run, j)
	stopShipping()
	if result.Outcome == grain.Failed && !result.Killed && errors.Is(context.Cause(ctx), errStopped) {
		// The agent stopped and no user cancelled, so the server should plan the grain again.
		result.Outcome = grain.Interrupted
	}
	j.deliver(running, result)
}

// background starts do in a goroutine, which outlives parent. stop cancels it, and waits for it.
func background(parent context.Context, do func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	var task sync.WaitGroup
	task.Go(func() { do(ctx) })
	return func() {
		cancel()
		task.Wait()
	}
}

// keepLease renews the lease. An outage does not stop the run: its own timeout bounds it.
func (j *job) keepLease(ctx context.Context, lease time.Duration, interrupt context.CancelCauseFunc) {
	for ctx.Err() == nil {
		var orders grain.Orders
		err := j.agent.retryEvery(ctx, renewalPause(lease), protocol.Renew.Action, func(ctx context.Context) (err error) {
			orders, err = protocol.Renew.Get(ctx, once{j})
			return err
		})
		if isFinal(err) {
			interrupt(err)
			return
		}
		if orders.Cancel {
			interrupt(errCancelled)
			// Renew no longer blocks once a run is cancelled, so avoid a busy loop.
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
	}
}

// keepShipping gives each kind of report its own goroutine, so that no state waits behind a long log.
func (j *job) keepShipping(ctx context.Context) {
	var shipping sync.WaitGroup
	for _, ship := range []func(context.Context) error{j.shipStates, j.shipLog, j.shipProgress} {
		shipping.Go(func() { shipOften(ctx, ship) })
	}
	shipping.Wait()
}

// shipOften ignores errors: the next tick tries again, and in the end deliver does.
func shipOften(ctx context.Context, ship func(context.Context) error) {
	ticker := time.NewTicker(shipEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = ship(ctx)
		case <-ctx.Done():
			return
		}
	}
}

package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner"
)

const (
	// shipEvery is how soon a log line or a new state is on its way.
	shipEvery = 200 * time.Millisecond
	// lastDelivery is how long an agent that was told to stop goes on trying to deliver.
	lastDelivery = 10 * time.Second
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
	// underWay is told, perhaps twice, that the run has no init ahead of it.
	underWay func()

	mu sync.Mutex
	// progress is nil once it has been shipped.
	progress *grain.Progress
	// reported is the newest progress, shipped or not.
	reported grain.Progress
	// plan is nil unless one waits to be shipped.
	plan *grain.Plan
	// unwritten is a state that the run could not put on disk.
	unwritten []byte
	claimed   time.Time
	steps     []grain.Step
}

// work carries out a claimed run, and delivers what came of it.
func (a *Agent) work(running context.Context, lease grain.Lease, underWay func()) grain.Outcome {
	j := &job{agent: a, token: lease.Token, claimed: time.Now(), underWay: underWay}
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

	carryOut, err := j.takeFolder(limited, lease)
	if err != nil {
		result := grain.Result{Outcome: grain.Failed, Reason: fmt.Sprintf("make the run's folder: %v", err)}
		if grain.IsDiskFull(err) {
			result.Reason = grain.DiskFull + "\n" + result.Reason
		}
		_ = a.persist(running, "report a result", func(ctx context.Context) error { return a.Server.Finish(ctx, j.token, result) })
		return result.Outcome
	}
	j.logs.journal = createJournal(j.folder.dir, a.Log)
	defer j.logs.journal.close()
	stopShipping := background(running, j.keepShipping)
	result := carryOut()
	stopShipping()
	if result.Outcome == grain.Failed && !result.Killed && errors.Is(context.Cause(ctx), errStopped) {
		// Nobody cancelled the grain, so it is to be planned afresh.
		result.Outcome = grain.Interrupted
	}
	j.deliver(running, result)
	return result.Outcome
}

// recover delivers for a run whose agent died.
func (a *Agent) recover(running context.Context, dir string) {
	folder, err := openFolder(dir)
	if err != nil {
		a.Log.Error("cannot read a run's folder, which may hold a state; it is left as it is", "folder", dir, "error", err)
		return
	}
	j := &job{agent: a, token: folder.Token, folder: folder, progress: folder.Progress}
	if j.token == "" {
		// It may be a head start, with an init that is still stopping, and a socket elsewhere.
		_, _ = runner.Abandoned(running, dir)
		j.clear()
		return
	}
	defer background(running, func(ctx context.Context) { j.keepLease(ctx, folder.Lease, func(error) {}) })()
	j.logs.resume(readJournal(dir))
	// The tools may take minutes to stop, and this agent may not last that long.
	stopShipping := background(running, j.keepShipping)
	result, err := runner.Abandoned(running, dir)
	stopShipping()
	if err != nil {
		a.Log.Warn("a run's tools are still stopping; the next start delivers its state", "folder", dir, "error", err)
		return
	}
	if folder.Result != nil {
		result = *folder.Result
	} else {
		j.Log(grain.Note, "the agent died here, and its tools were stopped; what they printed after that is lost\n")
	}
	j.deliver(running, result)
}

// background runs do until the returned function is called, which waits for it. Only that ends it.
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
		err := j.agent.persistEvery(ctx, renewalPause(lease), "renew a lease", func(ctx context.Context) (err error) {
			orders, err = j.agent.Server.Renew(ctx, j.token)
			return err
		})
		if isFinal(err) {
			interrupt(err)
			return
		}
		if orders.Cancel {
			interrupt(errCancelled)
			// From now on the server answers at once.
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
	}
}

// keepShipping gives each kind of report its own turns, so that no state waits behind a long log.
func (j *job) keepShipping(ctx context.Context) {
	var shipping sync.WaitGroup
	for _, ship := range []func(context.Context) error{j.shipStates, j.shipLog, j.shipProgress, j.shipPlan} {
		shipping.Go(func() { shipOften(ctx, ship) })
	}
	shipping.Wait()
}

// shipOften leaves what fails for the next turn, and in the end for deliver.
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

// deliver hands over the last state, the log and the result, in that order, and only then clears the folder.
func (j *job) deliver(running context.Context, result grain.Result) {
	a := j.agent
	j.logs.close()
	if err := j.keepResult(result); err != nil {
		a.Log.Warn("cannot keep a run's result on disk", "error", err)
	}
	ctx, giveUp := context.WithCancel(context.WithoutCancel(running))
	defer giveUp()
	defer context.AfterFunc(running, func() { time.AfterFunc(lastDelivery, giveUp) })()

	if err := a.persist(ctx, "upload a state", j.shipStates); err != nil {
		a.Log.Warn("a state is not delivered; the next start delivers it", "folder", j.folder.dir)
		return
	}
	// A server that has given the run up still wants to know how it really ended.
	if refused := j.states.refused; refused != nil && !errors.Is(refused, grain.ErrLeaseGone) && result.Outcome != grain.Failed {
		result = grain.Result{Outcome: grain.Failed, Reason: refused.Error(), Warnings: result.Warnings}
	}
	_ = a.persist(ctx, "save a plan", j.shipPlan)
	if j.logs.size() > chunkSize {
		_ = a.persist(ctx, "ship a log", j.shipLog)
	} else {
		result.Log = j.logs.batch()
	}
	result.Progress = j.progress
	err := a.persist(ctx, "report a result", func(ctx context.Context) error { return a.Server.Finish(ctx, j.token, result) })
	if errors.Is(errors.Join(err, j.states.refused), grain.ErrLeaseUnknown) {
		if err := j.rescueState(); err != nil {
			a.Log.Error("the server has no record of a run, whose state stays in its folder", "folder", j.folder.dir, "error", err)
			return
		}
	}
	if err == nil || isFinal(err) {
		j.clear()
	}
}

// keepResult puts the result on disk only with the state that it speaks of.
func (j *job) keepResult(result grain.Result) error {
	if files := j.folder.stateFiles(); j.unwritten != nil && len(files) > 0 {
		if err := os.WriteFile(files[len(files)-1], j.unwritten, 0o600); err != nil {
			return err
		}
	}
	return j.folder.update(func(r *record) { r.Result = &result })
}

func (j *job) clear() {
	if err := j.folder.remove(); err != nil {
		j.agent.Log.Warn("cannot remove a run's folder", "error", err)
	}
}

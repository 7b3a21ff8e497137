// Package agent pulls runs from a server and carries them out.
//
// An agent claims a run, holds it under a lease that it renews, and ships its log, progress and state
// as they appear. Every call may be repeated, so each is tried until the server answers. A run's
// folder stays until the server has its last state, its log and its result; an agent that finds such a
// folder at its start delivers them for the agent that died.
package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner"
)

// Server is all that an agent needs. A call fails for good with a *grain.Refusal or
// grain.ErrLeaseGone; any other error is worth another try.
type Server interface {
	// Claim waits for a run. Repeated with one request id, it gives the same run.
	Claim(ctx context.Context, requestID string) (grain.Lease, error)
	// Renew extends the lease. It answers at once if there is a cancel, so a missed reply loses
	// nothing, and otherwise when the next renewal is due.
	Renew(ctx context.Context, token string) (grain.Orders, error)

	// Snapshot opens the archive of one of the run's sources.
	Snapshot(ctx context.Context, token, digest string) (io.ReadCloser, error)
	// State returns nil, and no error, only where there is no state.
	State(ctx context.Context, token string) ([]byte, error)
	// PlanBundle returns the bundle of the approved plan.
	PlanBundle(ctx context.Context, token string) ([]byte, error)
	// Files returns the archive of the files that the applies of one of the run's FilesOf have left.
	Files(ctx context.Context, token, grain string) ([]byte, error)
	// Inheritance returns what an earlier environment left with the state of this lineage.
	Inheritance(ctx context.Context, token, lineage string) (grain.Inheritance, error)

	Progress(ctx context.Context, token string, progress grain.Progress) error
	AppendLog(ctx context.Context, token string, chunks []grain.LogChunk) error
	// ClaimState is refused if the state is, or may be, somebody else's.
	ClaimState(ctx context.Context, token string, claim grain.StateClaim) error
	// ClaimResources returns those of a state's resources that were somebody else's first.
	ClaimResources(ctx context.Context, token string, claim grain.ResourceClaim) (grain.Holders, error)
	// KeepCode records the code only if the server has all of its snapshots, and otherwise names those to put first.
	KeepCode(ctx context.Context, token string, code grain.Code) (missing []string, err error)
	PutSnapshot(ctx context.Context, token, digest string, archive io.Reader) error
	SavePlan(ctx context.Context, token string, plan grain.Plan) error
	// BeginApply returns only once the server has durably recorded the intent.
	BeginApply(ctx context.Context, token string, intent grain.Intent) error
	// PutState keeps every state that it is given. It fails for good where that is only as a recovery
	// version, and with grain.ErrLeaseUnknown where it cannot keep it at all.
	PutState(ctx context.Context, token string, state []byte) error
	// Finish reports the result, and ends the lease.
	Finish(ctx context.Context, token string, result grain.Result) error
}

// Agent carries out a server's runs.
type Agent struct {
	Server Server
	Runner *runner.Runner
	// Dir holds a folder for each run. No other live agent may use it.
	Dir string
	// Rescued is the folder for the states of runs that the server has no record of.
	Rescued string
	// MaxRuns bounds the runs at once.
	MaxRuns int
	Log     *slog.Logger
	// Withdraw is for a Server whose replies can be lost. It ends a claim for good, and returns the
	// lease that the claim was given, or a zero one.
	Withdraw func(ctx context.Context, requestID string) (grain.Lease, error)

	folders folderLocks
}

var errStopped = errors.New("the agent was stopped")

// Run claims runs until claiming ends, and then waits for those it has. When running ends too, they
// are interrupted, and what cannot be delivered at once stays on disk for the next start.
func (a *Agent) Run(claiming, running context.Context) error {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	if err := a.recoverAll(running, &jobs); err != nil {
		return err
	}
	slots := make(chan struct{}, a.MaxRuns)
	for {
		select {
		case slots <- struct{}{}:
		case <-claiming.Done():
			return nil
		}
		var lease grain.Lease
		requestID := rand.Text()
		err := a.retry(claiming, "claim a run", func(ctx context.Context) (err error) {
			lease, err = a.Server.Claim(ctx, requestID)
			return err
		})
		if err != nil && claiming.Err() == nil {
			return err
		} else if err != nil {
			if lease = a.withdraw(running, requestID); lease.Token == "" {
				return nil //nolint:nilerr // told to stop
			}
		}
		jobs.Go(func() {
			defer func() { <-slots }()
			a.work(running, lease)
		})
	}
}

// withdraw returns the run, if any, that a claim was given just as it was cut.
func (a *Agent) withdraw(running context.Context, requestID string) (lease grain.Lease) {
	if a.Withdraw == nil {
		return lease
	}
	ctx, cancel := context.WithTimeout(running, lastDelivery)
	defer cancel()
	lease, err := a.Withdraw(ctx, requestID)
	if err != nil && running.Err() == nil {
		a.Log.Warn("cannot withdraw a claim; any run that it was given is queued again after its lease", "error", err)
	}
	return lease
}

// Recover delivers what a dead agent left in Dir, as Run does first, and claims nothing.
func (a *Agent) Recover(running context.Context) error {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	return a.recoverAll(running, &jobs)
}

func (a *Agent) recoverAll(running context.Context, jobs *sync.WaitGroup) error {
	if err := os.MkdirAll(a.Dir, 0o700); err != nil {
		return fmt.Errorf("make the agent's folder: %w", err)
	}
	leftovers, err := os.ReadDir(a.Dir)
	for _, leftover := range leftovers {
		unlock := a.folders.lock(leftover.Name())
		jobs.Go(func() {
			defer unlock()
			a.recover(running, filepath.Join(a.Dir, leftover.Name()))
		})
	}
	return err
}

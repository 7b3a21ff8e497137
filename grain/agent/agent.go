// Package agent claims runs from a server and executes them.
//
// An agent holds each run under a lease that it renews, and uploads the run's log, progress and state as they appear.
// Every call is safe to repeat, so each is retried until the server answers. A run's folder stays until the server has
// its last state, its log and its result. An agent that finds such a folder at its start delivers them for the agent
// that died.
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
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/workspace"
)

// Server is the agent's transport. Each method makes one attempt, and the agent retries those that fail.
type Server interface {
	// Claim waits for a run. Repeated with one request id, it gives the same run.
	Claim(ctx context.Context, requestID string) (grain.Lease, error)
	// Snapshot opens the archive of one of the sources of the run that the token leases.
	Snapshot(ctx context.Context, token, digest string) (io.ReadCloser, error)
	// Send makes any other call about that run.
	Send(ctx context.Context, token string, exchange protocol.Exchange) error
}

// Engine is a server in the agent's own process.
type Engine interface {
	protocol.Server
	Claim(ctx context.Context, requestID string) (grain.Lease, error)
}

// InProcess is the Server of an agent that is built into its server.
type InProcess struct{ Engine }

func (s InProcess) Send(ctx context.Context, token string, exchange protocol.Exchange) error {
	return exchange.Serve(ctx, s.Engine, token)
}

// Executor executes runs, each in a folder of its own. *runner.Runner implements it.
type Executor interface {
	// Run returns once the run's tools have stopped. It interrupts them when ctx ends.
	Run(ctx context.Context, dir string, run grain.Run, host workspace.Host) grain.Result
	// Recover waits for the tools of a run whose agent died, and returns the result to report for it.
	Recover(ctx context.Context, dir string) (grain.Result, error)
}

type Agent struct {
	Server Server
	Runner Executor
	// Dir holds a folder for each run. No other live agent may use it.
	Dir string
	// Rescued is the folder for the states of runs that the server has no record of.
	Rescued string
	// MaxRuns bounds the runs at once.
	MaxRuns int
	Log     *slog.Logger
	// Withdraw is needed if the Server's replies can be lost. It cancels a claim, and returns the lease that the claim
	// had already been given, if any.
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
		err := a.retry(claiming, protocol.Claim.Action, func(ctx context.Context) (err error) {
			lease, err = a.Server.Claim(ctx, requestID)
			return err
		})
		if err != nil && claiming.Err() == nil {
			return err
		} else if err != nil {
			lease = a.withdraw(running, requestID)
			if lease.Token == "" {
				return nil //nolint:nilerr // told to stop
			}
		}
		jobs.Go(func() {
			defer func() { <-slots }()
			a.execute(running, lease)
		})
	}
}

// withdraw returns the run, if any, that the server leased just as the claim was interrupted.
func (a *Agent) withdraw(running context.Context, requestID string) (lease grain.Lease) {
	if a.Withdraw == nil {
		return lease
	}
	ctx, cancel := context.WithTimeout(running, shutdownTimeout)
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

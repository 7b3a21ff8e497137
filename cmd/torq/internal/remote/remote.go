// Package remote wires a link, a work folder and an agent into the process of `torq agent run`.
//
// The process first announces itself, and so learns whose agent it is. Its pool has a folder in
// TORQ_HOME, in which each live process locks a numbered seat. Whoever finds a seat unlocked delivers
// what was left in it.
package remote

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/torq-env/torq/cmd/torq/internal/confine"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/link"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/agent"
	"github.com/torq-env/torq/grain/tool"
)

// DefaultMaxRuns is how many runs a process carries out at once.
const DefaultMaxRuns = 8

const (
	firstPause = 200 * time.Millisecond
	maxPause   = 10 * time.Second
	// leaveTimeout is how long a process that is done tries to tell the server.
	leaveTimeout = 2 * time.Second
)

// Config is a process's settings.
type Config struct {
	Home   home.Home
	Binary home.Binary
	Tools  *tool.Cache
	Link   *link.Link
	Log    *slog.Logger
	// NoSandbox leaves the runs unconfined.
	NoSandbox bool
	// Ready is called once the server has welcomed the process.
	Ready func(grain.Welcome)
}

// Run takes runs until claiming ends, and then waits for those it has. When running ends too, or the
// server turns the agent away, they are interrupted.
func Run(claiming, running context.Context, config Config) error {
	if err := errors.Join(config.Home.Create(), hideEnvironment()); err != nil {
		return err
	}
	server, log := config.Link, config.Log
	// The first heartbeat says whether runs are confined, and comes before there is a seat with a copy of the binary.
	machine := confine.Machine{Home: config.Home, Binary: config.Binary, Tools: config.Tools}
	runs, unconfined, err := machine.ConfinedIfPossible(config.Binary.Path, !config.NoSandbox)
	if err != nil {
		return err
	} else if server.Self.Unconfined = unconfined; unconfined != "" {
		log.Warn("runs are not confined, so each can read the others' secrets", "why", unconfined)
	}
	welcome, err := announce(claiming, server, log)
	if claiming.Err() != nil {
		return nil //nolint:nilerr // told to stop
	} else if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(running), leaveTimeout)
		defer cancel()
		_ = server.Leave(ctx)
	}()
	pool := poolFolder(config.Home, welcome, server.Self.Agent)
	seat, err := pool.lockFreeDir()
	if err != nil {
		return fmt.Errorf("make the agent's folder: %w", err)
	}
	defer seat.leave()
	executable, _, err := home.Home(seat.dir).CopyBinary(config.Binary)
	if runs.Executable = executable; err == nil && unconfined == "" {
		runs, err = machine.Confined(executable)
	}
	if err != nil {
		return err
	}
	log.Info("connected", "agent", server.Self.Agent, "space", welcome.Space, "labels", strings.Join(welcome.Labels, ","), "folder", seat.dir)
	config.Ready(welcome)

	running, interrupt := context.WithCancelCause(running)
	claiming, stopClaiming := context.WithCancel(claiming)
	var tasks, adoptions sync.WaitGroup
	defer tasks.Wait()
	defer interrupt(nil)
	tasks.Go(func() {
		if err := sendHeartbeats(running, server, log); link.Unwelcome(err) {
			interrupt(err)
			stopClaiming()
		}
	})
	tasks.Go(func() {
		// With every slot taken there is no claim to withdraw, which would say so.
		if <-claiming.Done(); running.Err() == nil {
			_ = server.Drain(running)
		}
	})
	cached := cachingServer{server, snapshotCache{pool.snapshots(), maxSnapshotBytes}}
	worker := &agent.Agent{
		Server: cached, Withdraw: server.Withdraw, Dir: seat.runs(), Rescued: config.Home.Rescued(), MaxRuns: server.Self.MaxRuns, Log: log,
		Runner: runs,
	}
	adoptions.Go(func() { pool.recoverAbandoned(claiming, running, worker) })
	err = worker.Run(claiming, running)
	stopClaiming()
	adoptions.Wait()
	if cause := context.Cause(running); link.Unwelcome(cause) {
		return cause
	}
	return err
}

// announce tries until a server answers, or ctx ends.
func announce(ctx context.Context, server *link.Link, log *slog.Logger) (grain.Welcome, error) {
	for pause, again := firstPause, false; ; pause, again = min(2*pause, maxPause), true {
		welcome, err := server.Announce(ctx)
		if err == nil && again {
			log.Info("reached the server")
		}
		if err == nil || link.Unwelcome(err) || ctx.Err() != nil {
			return welcome, err
		}
		if beat := server.Beat(); beat > 0 {
			// A server that comes back takes the process for offline until it hears from it.
			pause = min(pause, max(beat, firstPause))
		}
		wait := (pause/2 + rand.N(pause/2)).Round(time.Millisecond)
		log.Warn("cannot reach the server; trying again", "error", err, "in", wait)
		if !sleep(ctx, wait) {
			return welcome, ctx.Err()
		}
	}
}

func sendHeartbeats(ctx context.Context, server *link.Link, log *slog.Logger) (err error) {
	for err == nil && sleep(ctx, server.Beat()) {
		_, err = announce(ctx, server, log)
	}
	return err
}

// sleep is false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

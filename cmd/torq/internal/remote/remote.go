// Package remote wires a link, a work folder and an agent into the process of `torq agent run`.
//
// The process first announces itself, to learn its account and space. All processes of one agent share a pool folder in
// TORQ_HOME, in which each locks a numbered work folder. When one dies, another finds its folder unlocked, and uploads
// the states and results that are left there.
package remote

import (
	"context"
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
	confine.Machine
	Link *link.Link
	Log  *slog.Logger
	// NoSandbox leaves the runs unconfined.
	NoSandbox bool
	// Ready is called once the server has welcomed the process.
	Ready func(grain.Welcome)
}

// Run takes runs until claiming ends, and then waits for those it has. When running ends too, or the
// server turns the agent away, they are interrupted.
func Run(claiming, running context.Context, config Config) error {
	if err := hideEnvironment(); err != nil {
		return err
	}
	if err := config.Home.Create(); err != nil {
		return err
	}
	server, log := config.Link, config.Log
	// The first heartbeat must say whether runs are confined, before there is a folder with a copy of the binary.
	runs, unconfined, err := config.ConfinedIfPossible(config.Binary.Path, !config.NoSandbox)
	if err != nil {
		return err
	}
	server.Self.Unconfined = unconfined
	if unconfined != "" {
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
	work, err := pool.lockFreeDir()
	if err != nil {
		return fmt.Errorf("make the agent's folder: %w", err)
	}
	defer work.release()
	executable, _, err := home.Home(work.dir).CopyBinary(config.Binary)
	runs.Executable = executable
	if err == nil && unconfined == "" {
		runs, err = config.Confined(executable)
	}
	if err != nil {
		return err
	}
	log.Info("connected", "agent", server.Self.Agent, "space", welcome.Space, "labels", strings.Join(welcome.Labels, ","), "folder", work.dir)
	config.Ready(welcome)

	running, interrupt := context.WithCancelCause(running)
	claiming, stopClaiming := context.WithCancel(claiming)
	var tasks, recoveries sync.WaitGroup
	defer tasks.Wait()
	defer interrupt(nil)
	tasks.Go(func() {
		if err := sendHeartbeats(running, server, log); link.Unwelcome(err) {
			interrupt(err)
			stopClaiming()
		}
	})
	tasks.Go(func() {
		// The server learns of a stop from a withdrawn claim, but a process that is full has none.
		<-claiming.Done()
		if running.Err() == nil {
			_ = server.Drain(running)
		}
	})
	cached := cachingServer{server, snapshotCache{pool.snapshots(), maxSnapshotBytes}}
	worker := &agent.Agent{
		Server: cached, Withdraw: server.Withdraw, Dir: work.runs(), Rescued: config.Home.Rescued(), MaxRuns: server.Self.MaxRuns, Log: log,
		Runner: runs,
	}
	recoveries.Go(func() { pool.recoverAbandoned(claiming, running, worker) })
	err = worker.Run(claiming, running)
	stopClaiming()
	recoveries.Wait()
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

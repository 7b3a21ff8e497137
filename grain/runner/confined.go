package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/internal/rpc"
	"github.com/torq-env/torq/grain/sandbox"
	"github.com/torq-env/torq/grain/workspace"
)

// confined is the agent's end of a worker: a process in the sandbox that carries out one run.
type confined struct {
	runner *Runner
	dir    string
	room   *sandbox.Room
	peer   *rpc.Peer
	conn   net.Conn
	// stderr is the end of the worker's stderr, and may be read once tasks are done.
	stderr process.Tail
	tasks  sync.WaitGroup
	hosting
}

// confine starts a worker for the run in dir. One that only looks has no host.
func (r *Runner) confine(dir string, host workspace.Host, start starter) (*confined, error) {
	room, err := r.Sandbox.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("start the run's sandbox: %w", err)
	}
	c := &confined{runner: r, dir: dir, room: room, hosting: hosting{host: host}}
	if err := c.connect(start); err != nil {
		return nil, errors.Join(fmt.Errorf("start the run's sandbox: %w", err), room.Close())
	}
	return c, nil
}

// starter starts a worker's process.
type starter func(c *confined, args []string, stdin, stderr *os.File) error

func (c *confined) startToRun(args []string, stdin, stderr *os.File) error {
	environ, err := c.room.Environ(c.runner.inherited())
	if err != nil {
		return err
	}
	return c.room.Start(c.runner.Executable, args, environ, stdin, stderr)
}

// startToRecover writes nothing, so that a state is delivered from a full disk too.
func (c *confined) startToRecover(args []string, stdin, stderr *os.File) error {
	cmd := &exec.Cmd{Path: c.runner.Executable, Args: args, Env: []string{}, Stdin: stdin, Stderr: stderr, SysProcAttr: process.OwnGroup(syscall.SIGKILL)}
	c.runner.Sandbox.Confine(cmd, c.dir, c.room.Temp())
	err := cmd.Start()
	if err == nil {
		go func() { _ = cmd.Wait() }()
	}
	return err
}

// inherited is Environ without torq's own credentials.
func (r *Runner) inherited() []string {
	return slices.DeleteFunc(slices.Clone(r.Environ), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return grain.CheckVariable(name) != nil
	})
}

func (c *confined) connect(start starter) error {
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer ours.Close()
	defer theirs.Close()
	said, stderr, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stderr.Close()
	r := c.runner
	if err = start(c, []string{workerName, c.dir, r.Executable, r.Tools.Dir(), strconv.FormatBool(r.Sandbox.Means().HidesSockets())}, theirs, stderr); err == nil {
		c.conn, err = net.FileConn(ours)
	}
	if err != nil {
		return errors.Join(err, said.Close())
	}
	c.peer = rpc.New(c.conn)
	if c.host != nil {
		c.serveHost(c.peer)
	}
	r.serveCaches(c.peer)
	c.tasks.Go(func() {
		c.peer.Serve()()
		// The worker may have been stopped by a signal, and so never close its end.
		_ = said.SetReadDeadline(time.Now().Add(process.Linger))
	})
	c.tasks.Go(func() {
		defer said.Close()
		_, _ = io.Copy(&c.stderr, said)
	})
	return nil
}

func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	return os.NewFile(uintptr(pair[0]), "worker"), os.NewFile(uintptr(pair[1]), "agent"), nil
}

// stop ends the worker, which exits when its connection closes.
func (c *confined) stop() {
	_ = c.conn.Close()
	c.tasks.Wait()
	c.closeSnapshots()
}

// execute has the worker do the run, and clears up after it.
func (c *confined) execute(ctx context.Context, order grain.Run) grain.Result {
	deadline, _ := ctx.Deadline()
	result, err := callRun.Call(ctx, c.peer, timedRun{order, deadline})
	c.stop()
	if err != nil {
		// Its tools are stopping, as after the death of an agent. The room stays until they have.
		var lookErr error
		result, lookErr = c.runner.Recover(context.WithoutCancel(ctx), c.dir)
		reason := "the run's process ended without a result: " + cmp.Or(strings.TrimSpace(c.stderr.String()), "it was killed")
		result.Outcome, result.Killed, result.Reason = grain.Failed, result.Killed || lookErr != nil, workspace.Shorten(reason)
		c.host.Log(grain.Note, fmt.Sprintf("%s: %s\n", result.Outcome, result.Reason))
	}
	if c.room.Close() != nil {
		// The error may name a file after a secret, and nothing here knows those.
		result.Warnings = append(result.Warnings, "a run removed or replaced one of the user's own folders in its second home folder, and the real one stays; "+
			"or some of this run's temporary files could not be removed")
	}
	return result
}

func (r *Runner) runConfined(ctx context.Context, dir string, order grain.Run, host workspace.Host) grain.Result {
	c, err := r.confine(dir, host, (*confined).startToRun)
	if grain.IsDiskFull(err) {
		err = fmt.Errorf("%s\n%w", grain.DiskFullAdvice, err)
	}
	if err != nil {
		return grain.Result{Outcome: grain.Failed, Reason: err.Error()}
	}
	return c.execute(ctx, order)
}

// Recover is [Abandoned], in the sandbox if there is one: all that it reads is the run's own word.
func (r *Runner) Recover(ctx context.Context, dir string) (grain.Result, error) {
	if r.Sandbox == nil {
		return recoverRun(ctx, dir)
	}
	c, err := r.confine(dir, nil, (*confined).startToRecover)
	if err != nil {
		return grain.Result{}, err
	}
	result, err := callRecover.Call(ctx, c.peer, rpc.None{})
	if c.stop(); err == nil {
		_ = c.room.Close()
	}
	return result, err
}

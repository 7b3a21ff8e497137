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
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/workspace"
)

// workerName is the name under which a program acts as a worker.
const workerName = "torq-run"

// The agent's calls to its worker.
const (
	callRun     rpc.Method[timedRun, grain.Result] = "run"
	callRecover rpc.Method[rpc.None, grain.Result] = "abandoned"
)

// timedRun adds the deadline, which rpc does not pass on with a context. The agent enforces it.
type timedRun struct {
	Run      grain.Run
	Deadline time.Time
}

// A worker starts for each run, so it does not wait for torq's other packages to initialise.
func init() {
	if len(os.Args) != 5 || os.Args[0] != workerName {
		return
	}
	if err := runWorker(os.Args[1], os.Args[2], os.Args[3], os.Args[4] == "true"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	// Not os.Exit, in which the race detector waits for a second.
	syscall.Exit(0)
}

// runWorker serves the agent on stdin until that hangs up or dies. The run's tools then stop, as without a sandbox.
func runWorker(dir, executable, toolsDir string, hidesSockets bool) error {
	// The run's own programs would otherwise be able to take this process over, and its line to the agent.
	if err := process.HideMemory(); err != nil {
		return err
	}
	conn, err := net.FileConn(os.Stdin)
	if err != nil {
		return err
	}
	tools, err := tool.Open(toolsDir, "")
	if err != nil {
		return err
	}
	peer := rpc.New(conn)
	r := &Runner{Tools: tools, Executable: executable, Environ: os.Environ(), agent: newWorkerMachine(peer, !hidesSockets)}
	callRun.Handle(peer, func(ctx context.Context, request timedRun) (grain.Result, error) {
		return r.runUntil(ctx, request.Deadline, dir, request.Run, agentHost{peer}), nil
	})
	callRecover.Handle(peer, func(ctx context.Context, _ rpc.None) (grain.Result, error) { return recoverRun(ctx, dir) })
	peer.Serve()
	return nil
}

// worker is the agent's handle on a worker: a sandboxed process that executes one run.
type worker struct {
	runner *Runner
	dir    string
	room   *sandbox.Room
	peer   *rpc.Peer
	conn   net.Conn
	// stderr is the end of the worker's stderr, and may be read once tasks are done.
	stderr process.Tail
	tasks  sync.WaitGroup
	hostServer
}

// startWorker starts a worker for the run in dir. host is nil for one that only recovers.
func (r *Runner) startWorker(dir string, host workspace.Host, start starter) (*worker, error) {
	room, err := r.Sandbox.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("start the run's sandbox: %w", err)
	}
	w := &worker{runner: r, dir: dir, room: room, hostServer: hostServer{host: host}}
	if err := w.connect(start); err != nil {
		return nil, errors.Join(fmt.Errorf("start the run's sandbox: %w", err), room.Close())
	}
	return w, nil
}

type starter func(w *worker, args []string, stdin, stderr *os.File) error

func (w *worker) startToRun(args []string, stdin, stderr *os.File) error {
	environ, err := w.room.Environ(w.runner.inherited())
	if err != nil {
		return err
	}
	return w.room.Start(w.runner.Executable, args, environ, stdin, stderr)
}

// startToRecover writes nothing, so that a state is delivered from a full disk too.
func (w *worker) startToRecover(args []string, stdin, stderr *os.File) error {
	cmd := &exec.Cmd{Path: w.runner.Executable, Args: args, Env: []string{}, Stdin: stdin, Stderr: stderr, SysProcAttr: process.OwnGroup(syscall.SIGKILL)}
	w.runner.Sandbox.Confine(cmd, w.dir, w.room.Temp())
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

func (w *worker) connect(start starter) error {
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer ours.Close()
	defer theirs.Close()
	fromStderr, stderr, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stderr.Close()
	r := w.runner
	args := []string{workerName, w.dir, r.Executable, r.Tools.Dir(), strconv.FormatBool(r.Sandbox.Means().HidesSockets())}
	if err = start(w, args, theirs, stderr); err == nil {
		w.conn, err = net.FileConn(ours)
	}
	if err != nil {
		return errors.Join(err, fromStderr.Close())
	}
	w.peer = rpc.New(w.conn)
	if w.host != nil {
		w.serveHost(w.peer)
	}
	r.serveCaches(w.peer)
	w.tasks.Go(func() {
		waitForHandlers := w.peer.Serve()
		waitForHandlers()
		// The worker may have been stopped by a signal, and so never close its end.
		_ = fromStderr.SetReadDeadline(time.Now().Add(process.Linger))
	})
	w.tasks.Go(func() {
		defer fromStderr.Close()
		_, _ = io.Copy(&w.stderr, fromStderr)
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
func (w *worker) stop() {
	_ = w.conn.Close()
	w.tasks.Wait()
	w.closeSnapshots()
}

// execute has the worker execute the run, and cleans up after it.
func (w *worker) execute(ctx context.Context, run grain.Run) grain.Result {
	deadline, _ := ctx.Deadline()
	result, err := callRun.Call(ctx, w.peer, timedRun{run, deadline})
	w.stop()
	if err != nil {
		// Its tools are stopping, as after the death of an agent. The room stays until they have.
		var recoverErr error
		result, recoverErr = w.runner.Recover(context.WithoutCancel(ctx), w.dir)
		reason := "the run's process ended without a result: " + cmp.Or(strings.TrimSpace(w.stderr.String()), "it was killed")
		result.Outcome, result.Killed, result.Reason = grain.Failed, result.Killed || recoverErr != nil, workspace.Shorten(reason)
		w.host.Log(grain.Note, fmt.Sprintf("%s: %s\n", result.Outcome, result.Reason))
	}
	if w.room.Close() != nil {
		// The error's file names may hold a secret, and only the worker knew the run's secrets.
		result.Warnings = append(result.Warnings, "a run removed or replaced one of the user's own folders in its second home folder, and the real one stays; "+
			"or some of this run's temporary files could not be removed")
	}
	return result
}

func (r *Runner) runConfined(ctx context.Context, dir string, run grain.Run, host workspace.Host) grain.Result {
	w, err := r.startWorker(dir, host, (*worker).startToRun)
	if grain.IsDiskFull(err) {
		err = fmt.Errorf("%s\n%w", grain.DiskFullAdvice, err)
	}
	if err != nil {
		return grain.Result{Outcome: grain.Failed, Reason: err.Error()}
	}
	return w.execute(ctx, run)
}

// Recover waits for the tools of a run whose agent died, and returns its result. It works in the sandbox if there is
// one, since the run wrote the files that it reads.
func (r *Runner) Recover(ctx context.Context, dir string) (grain.Result, error) {
	if r.Sandbox == nil {
		return recoverRun(ctx, dir)
	}
	w, err := r.startWorker(dir, nil, (*worker).startToRecover)
	if err != nil {
		return grain.Result{}, err
	}
	result, err := callRecover.Call(ctx, w.peer, rpc.None{})
	w.stop()
	if err == nil {
		_ = w.room.Close()
	}
	return result, err
}

package runner

import (
	"context"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/internal/rpc"
	"github.com/torq-env/torq/grain/tool"
)

// workerName is the name under which a program acts as a worker.
const workerName = "torq-run"

// The agent's calls to its worker.
const (
	callRun     rpc.Method[timedRun, grain.Result] = "run"
	callRecover rpc.Method[rpc.None, grain.Result] = "abandoned"
)

// timedRun has the deadline of its context, which the agent enforces.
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

// runWorker answers the agent on stdin. It returns when the agent hangs up or dies, and the run's tools then stop as they do without a sandbox.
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

package runner

import (
	"context"
	"errors"
	"os/exec"
	"sync"
	"sync/atomic"

	"github.com/torq-env/torq/grain/runner/internal/providers"
	"github.com/torq-env/torq/grain/runner/internal/rpc"
	"github.com/torq-env/torq/grain/tool"
)

// A worker can only read what runs share, so it asks its agent for the rest. This file has both ends of those calls.

const (
	callEnsure      rpc.Method[toolOrder, tool.Tool]      = "ensure"
	callInstalling  rpc.Method[tool.Progress, rpc.None]   = "installing"
	callStock       rpc.Method[providers.Order, rpc.None] = "stock"
	callChecksum    rpc.Method[string, string]            = "checksum"
	callSchemaFile  rpc.Method[schemaOrder, string]       = "schema file"
	callFirstToWarn rpc.Method[warning, bool]             = "first to warn"
)

var errNotCached = errors.New("that is no package of the agent's")

// toolOrder is a [tool.Request]. Of the run's variables it has only the PATH, to look for the tool on.
type toolOrder struct {
	Name         tool.Name
	Constraints  []string
	PreferTested bool
	Path         string
}

// agentCaches is the worker's end.
type agentCaches struct {
	peer *rpc.Peer
	// progress is that of the install under way. A run has one at a time.
	progress atomic.Pointer[func(tool.Progress)]
}

func newAgentCaches(peer *rpc.Peer) *agentCaches {
	a := &agentCaches{peer: peer}
	callInstalling.Handle(peer, func(_ context.Context, progress tool.Progress) (rpc.None, error) {
		(*a.progress.Load())(progress)
		return rpc.None{}, nil
	})
	return a
}

// findTool installs it if need be.
func (r *run) findTool(ctx context.Context, request tool.Request) (tool.Tool, error) {
	agent := r.runner.agent
	if agent == nil {
		return r.runner.Tools.Ensure(ctx, request)
	}
	agent.progress.Store(&request.Progress)
	return callEnsure.Call(ctx, agent.peer, toolOrder{request.Name, request.Constraints, request.PreferTested, r.environ["PATH"]})
}

func (r *run) isFirstToWarn(w warning) bool {
	if r.runner.agent == nil {
		return w.isFirst()
	}
	first, _ := callFirstToWarn.Call(context.Background(), r.runner.agent.peer, w)
	return first
}

// serveCaches is the agent's end.
func (r *Runner) serveCaches(peer *rpc.Peer) {
	var mu sync.Mutex
	engines := map[string]tool.Tool{}
	callEnsure.Handle(peer, func(ctx context.Context, order toolOrder) (tool.Tool, error) {
		chosen, err := r.Tools.Ensure(ctx, tool.Request{
			Name: order.Name, Constraints: order.Constraints, PreferTested: order.PreferTested, Environ: append(r.inherited(), "PATH="+order.Path),
			Progress: func(progress tool.Progress) { _ = tell(ctx, peer, callInstalling, progress) },
		})
		mu.Lock()
		defer mu.Unlock()
		if err == nil && chosen.Name != tool.Terragrunt {
			engines[chosen.Path] = chosen
		}
		return chosen, err
	})
	callStock.Handle(peer, func(ctx context.Context, order providers.Order) (rpc.None, error) {
		mu.Lock()
		engine, given := engines[order.Engine.Path]
		mu.Unlock()
		if !given || engine != order.Engine {
			return rpc.None{}, errors.New("the run was not given that Terraform")
		}
		return rpc.None{}, r.stocker.Stock(ctx, r.providersDir(), order, r.inherited(), r.confineFetch)
	})
	callChecksum.Handle(peer, func(ctx context.Context, dir string) (string, error) {
		if !r.isCached(dir) {
			return "", errNotCached
		}
		return r.memo().Checksum(ctx, dir)
	})
	callSchemaFile.Handle(peer, func(ctx context.Context, order schemaOrder) (string, error) {
		if !r.isCached(order.Package.Dir) {
			return "", errNotCached
		}
		return r.schemaFile(ctx, r.memo(), order)
	})
	callFirstToWarn.Handle(peer, func(_ context.Context, w warning) (bool, error) { return w.isFirst(), nil })
}

// confineFetch gives the download of providers a room that no run can write to, and a folder there that none can read.
func (r *Runner) confineFetch(stage string, fetch func(private string, confine func(*exec.Cmd)) error) error {
	room, err := r.Sandbox.Open(stage)
	if err != nil {
		return err
	}
	err = fetch(room.Temp(), func(cmd *exec.Cmd) { r.Sandbox.Confine(cmd, stage, room.Temp()) })
	return errors.Join(err, room.Close())
}

package runner

import (
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/internal/rpc"
	"github.com/torq-env/torq/grain/runner/internal/awsrole"
	"github.com/torq-env/torq/grain/runner/internal/gitaccess"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/workspace"
)

// warned holds the first grain to give each warning, by environment and text.
var warned = struct {
	sync.Mutex
	by map[[2]string]string
}{by: map[[2]string]string{}}

func (localMachine) IsFirstToWarn(w workspace.Warning) bool {
	const remembered = 1000
	key := [2]string{w.EnvID, w.Text}
	warned.Lock()
	defer warned.Unlock()
	if len(warned.by) > remembered {
		clear(warned.by)
	}
	warned.by[key] = cmp.Or(warned.by[key], w.Grain)
	return warned.by[key] == w.Grain
}

// localMachine is the Machine of a run in the agent's own process.
type localMachine struct{ tools *tool.Cache }

func (m localMachine) FindTool(ctx context.Context, request tool.Request) (tool.Tool, error) {
	return m.tools.Ensure(ctx, request)
}

func (m localMachine) Download(ctx context.Context, file tool.File, environ []string) (string, error) {
	return m.tools.Download(ctx, file, environ)
}

func (localMachine) Unpack(archive io.Reader, digest, dir string) error {
	return source.Unpack(archive, digest, dir)
}

func (localMachine) LendGitAccess(w *workspace.Workspace) error { return gitaccess.Lend(w) }

func (localMachine) LendRole(ctx context.Context, w *workspace.Workspace, role workspace.Role) (process.Environ, func(), error) {
	return awsrole.Lend(ctx, w, role)
}

// A worker cannot write to the shared caches, so it asks its agent. Both ends of those calls follow.

const (
	callEnsure      rpc.Method[toolRequest, tool.Tool]  = "ensure"
	callDownload    rpc.Method[tool.File, string]       = "download"
	callInstalling  rpc.Method[tool.Progress, rpc.None] = "installing"
	callFirstToWarn rpc.Method[workspace.Warning, bool] = "first to warn"
)

// toolRequest is a [tool.Request]. Of the run's variables it has only the PATH, to look for the tool on.
type toolRequest struct {
	Name         tool.Name
	Constraints  []string
	PreferTested bool
	Path         string
}

// workerMachine is the Machine of a run in a worker.
type workerMachine struct {
	localMachine
	peer *rpc.Peer
	// socketsExposed is true if the sandbox lets other runs reach this one's sockets.
	socketsExposed bool
	// progress is that of the install under way. A run has one at a time.
	progress atomic.Pointer[func(tool.Progress)]
}

func newWorkerMachine(peer *rpc.Peer, socketsExposed bool) *workerMachine {
	m := &workerMachine{peer: peer, socketsExposed: socketsExposed}
	callInstalling.Handle(peer, func(_ context.Context, progress tool.Progress) (rpc.None, error) {
		(*m.progress.Load())(progress)
		return rpc.None{}, nil
	})
	return m
}

func (m *workerMachine) FindTool(ctx context.Context, request tool.Request) (tool.Tool, error) {
	m.progress.Store(&request.Progress)
	return callEnsure.Call(ctx, m.peer, toolRequest{request.Name, request.Constraints, request.PreferTested, process.ParseEnviron(request.Environ)["PATH"]})
}

func (m *workerMachine) Download(ctx context.Context, file tool.File, _ []string) (string, error) {
	return callDownload.Call(ctx, m.peer, file)
}

func (m *workerMachine) IsFirstToWarn(w workspace.Warning) bool {
	first, _ := callFirstToWarn.Call(context.Background(), m.peer, w)
	return first
}

// serveCaches is the agent's end.
func (r *Runner) serveCaches(peer *rpc.Peer) {
	var mu sync.Mutex
	engines := map[string]tool.Tool{}
	callEnsure.Handle(peer, func(ctx context.Context, request toolRequest) (tool.Tool, error) {
		chosen, err := r.Tools.Ensure(ctx, tool.Request{
			Name: request.Name, Constraints: request.Constraints, PreferTested: request.PreferTested, Environ: append(r.inherited(), "PATH="+request.Path),
			Progress: func(progress tool.Progress) { _ = rpc.Notify(ctx, peer, callInstalling, progress) },
		})
		mu.Lock()
		defer mu.Unlock()
		if err == nil && (chosen.Name == tool.Terraform || chosen.Name == tool.OpenTofu) {
			engines[chosen.Path] = chosen
		}
		return chosen, err
	})
	// What a grain chooses to download is never among the engines, which the agent runs to fill the shared caches.
	callDownload.Handle(peer, func(ctx context.Context, file tool.File) (string, error) {
		return r.Tools.Download(ctx, file, r.inherited())
	})
	r.providers().Serve(peer, func(engine tool.Tool) bool {
		mu.Lock()
		defer mu.Unlock()
		given, ok := engines[engine.Path]
		return ok && given == engine
	})
	callFirstToWarn.Handle(peer, func(_ context.Context, w workspace.Warning) (bool, error) {
		return localMachine{}.IsFirstToWarn(w), nil
	})
}

package runner

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/torq-env/torq/grain/runner/internal/gitaccess"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/workspace"
)

// warned holds the grain that gave each warning in each environment.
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

func (localMachine) Unpack(archive io.Reader, digest, dir string) error {
	return source.Unpack(archive, digest, dir)
}

func (localMachine) LendGitAccess(w *workspace.Workspace) error { return gitaccess.Lend(w) }

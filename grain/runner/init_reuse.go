package runner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/runner/internal/backend"
	"github.com/torq-env/torq/grain/runner/internal/module"
	"github.com/torq-env/torq/grain/runner/internal/standin"
)

// initOnce runs an init, unless another run of the environment has just run the very same. shared is
// the folder that providers may be linked from.
func (r *run) initOnce(ctx context.Context, call *standin.Call, root module.Module, program standin.Program, shared string) error {
	if !r.isRepeatable(call, root, program) {
		return call.Run(ctx, program)
	}
	key := r.initKey(call, root, program)
	if r.runner.inits.Repeat(key, call.Dir) {
		r.note("another run of this environment has just initialised the same module, so that is not done again")
		return nil
	} else if err := call.Run(ctx, program); err != nil {
		return err
	}
	r.runner.inits.Keep(key, call.Dir, shared)
	// The grain's later runs begin with the lock file that this one wrote.
	r.runner.inits.Keep(r.initKey(call, root, program), call.Dir, shared)
	return nil
}

// isRepeatable is false where an init reads more than its key covers, or must reach a backend or registry.
func (r *run) isRepeatable(call *standin.Call, root module.Module, program standin.Program) bool {
	for _, name := range []string{".terraform/terraform.tfstate", ".terraform/modules", ".terraform/providers", "terraform.d"} {
		if _, err := os.Lstat(filepath.Join(call.Dir, name)); err == nil {
			return false
		}
	}
	flags := standin.ParseFlags(program.Args[1:]...).Without("no-color", "input", "backend", "get", "upgrade", "backend-config", "reconfigure")
	upgrades := slices.Contains(program.Args, "-upgrade") || slices.Contains(program.Args, "-upgrade=true")
	return len(flags) == 0 && !upgrades && !root.HasRemoteBackend() && !root.HasRemoteModules && !r.usesTofu()
}

func (r *run) initKey(call *standin.Call, root module.Module, program standin.Program) string {
	sum := sha256.New()
	lock, _ := os.ReadFile(filepath.Join(call.Dir, lockFile))
	fmt.Fprintf(sum, "%q", []string{r.EnvID, program.Path, root.Fingerprint, string(lock)})
	fmt.Fprintf(sum, "%q%q", program.Args, root.Files)
	fmt.Fprintf(sum, "%q%q", r.stateProviders, backend.Workspace(call.Dir, call.Environ))
	environ := call.Environ.With(program.Environ)
	if !root.UsesProviders {
		// It is then the run's own, and unused.
		delete(environ, "TF_PLUGIN_CACHE_DIR")
	}
	for _, pair := range environ.List() {
		if strings.HasPrefix(pair, "TF_") && !strings.HasPrefix(pair, "TF_VAR_") || strings.HasPrefix(pair, "HOME=") {
			fmt.Fprintf(sum, "%q", pair)
		}
	}
	return string(sum.Sum(nil))
}

package runner

import (
	"context"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/module"
	"github.com/torq-env/torq/grain/runner/internal/providers"
	"github.com/torq-env/torq/grain/runner/internal/standin"
	"github.com/torq-env/torq/grain/tool"
)

// mayBeUpdate is true where the recorded tools may stem from an older source. They then hold only
// as far as the run's own source allows.
func (r *run) mayBeUpdate() bool { return r.Action == grain.Deploy || r.Action == grain.Preview }

// keptVersion is the recorded version of a tool, or "" if the source now rules that out.
func (r *run) keptVersion(recorded string, required []string) string {
	if recorded != "" && r.mayBeUpdate() {
		if fits, err := tool.Satisfies(recorded, required...); !fits && err == nil {
			return ""
		}
	}
	return recorded
}

// preferCommittedLock forgets the recorded providers if the source has a lock file of its own.
func (r *run) preferCommittedLock(dir string) {
	if _, err := os.Stat(filepath.Join(dir, lockFile)); err == nil && r.mayBeUpdate() {
		r.tools.Providers = ""
	}
}

// installOwn inits the grain's own unit, and frees each recorded provider that its module has outgrown.
func (r *run) installOwn(ctx context.Context, call *standin.Call, root module.Module, flags standin.Flags) error {
	for {
		err := r.install(ctx, call, root, flags)
		if err == nil || r.work != nil || !r.mayBeUpdate() {
			return err
		}
		rest, outgrown := providers.Unlock(r.tools.Providers, err)
		if len(outgrown) == 0 {
			return err
		}
		r.note("the module no longer allows the recorded version of %s, so that is chosen afresh", listOrNone(outgrown))
		r.tools.Providers = rest
		if err := os.WriteFile(filepath.Join(call.Dir, lockFile), []byte(rest), 0o644); err != nil {
			return err
		}
	}
}

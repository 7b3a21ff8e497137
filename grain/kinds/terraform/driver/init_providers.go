package driver

import (
	"context"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain/internal/worktree"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/providers"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/kinds/terraform/providercache"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/workspace"
)

// install runs init, with the shared providers on offer.
func (r *run) install(ctx context.Context, call *standin.Call, root tfconfig.Module, flags standin.Flags) error {
	private, err := providers.PrivateEnviron(r.providers.PrivateDir())
	if err != nil {
		return err
	}
	if !root.UsesProviders || len(flags.Only("plugin-dir")) > 0 {
		init := r.Program(flags.Args("init", "-no-color")...)
		init.Environ = init.Environ.With(private)
		return call.Run(ctx, init)
	}
	if root.HasRemoteModules {
		if err := call.Run(ctx, r.Program(r.variables.Args("get", "-no-color")...)); err != nil {
			return err
		}
	}
	lock, _ := os.ReadFile(filepath.Join(call.Dir, providers.LockFile))
	if len(flags.Only("upgrade")) > 0 {
		lock = nil
	}
	modules, _ := tfconfig.FindInstalled(tfconfig.Disk{}, call.Dir, r.Spec.Engine) // the needs are only a guess
	needs := providers.Needs(r.Engine.Name, modules.Providers(), r.stateProviders, lock)
	return r.providers.Init(ctx, call, providercache.Request{Engine: r.Engine, Flags: flags, Needs: needs, HasRemoteBackend: root.HasRemoteBackend()})
}

// preferCommittedLock forgets the recorded providers if the source has a lock file of its own.
func (r *run) preferCommittedLock(dir string) {
	if _, err := os.Stat(filepath.Join(dir, providers.LockFile)); err == nil && r.MayBeUpdate() {
		r.Versions.Providers = ""
	}
}

// installOwn inits the grain's own unit, and unlocks each recorded provider whose version the module no longer allows.
func (r *run) installOwn(ctx context.Context, call *standin.Call, root tfconfig.Module, flags standin.Flags) error {
	for {
		err := r.install(ctx, call, root, flags)
		if err == nil || r.work != nil || !r.MayBeUpdate() {
			return err
		}
		rest, outgrown := providers.DropMismatched(r.Versions.Providers, err)
		if len(outgrown) == 0 {
			return err
		}
		r.Note("the module no longer allows the recorded version of %s, so that is chosen afresh", workspace.ListOrNone(outgrown))
		r.Versions.Providers = rest
		if err := worktree.Replace(filepath.Join(call.Dir, providers.LockFile), []byte(rest), 0o644); err != nil {
			return err
		}
	}
}

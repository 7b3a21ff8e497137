package runner

import (
	"context"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain/runner/internal/module"
	"github.com/torq-env/torq/grain/runner/internal/providers"
	"github.com/torq-env/torq/grain/runner/internal/standin"
	"github.com/torq-env/torq/grain/runner/internal/worktree"
)

const unverifiableNote = "the lock file has no checksum for a shared provider, so this grain fetches its own"

func (r *Runner) providersDir() string  { return filepath.Join(r.Tools.Dir(), "providers") }
func (r *run) privateProviders() string { return filepath.Join(r.dir, "providers") }

// install runs init. Only its providers are installed under the shared cache's lock: modules and a
// remote backend may be slow, and would hold up every other grain.
func (r *run) install(ctx context.Context, call *standin.Call, root module.Module, flags standin.Flags) error {
	private, err := providers.Private(r.privateProviders())
	if err != nil {
		return err
	}
	whole := r.program(flags.Args("init", "-no-color")...)
	whole.Environ = whole.Environ.With(private)
	caches := r.runner.providersDir()
	if !root.UsesProviders {
		return r.initOnce(ctx, call, root, whole, caches)
	}
	if root.HasRemoteModules {
		if err := call.Run(ctx, r.program(r.variables.Args("get", "-no-color")...)); err != nil {
			return err
		}
	}
	if r.runner.agent != nil {
		return r.installFromShelf(ctx, call, flags, whole)
	}
	cache := providers.For(caches, call.Environ)
	shared := r.program(whole.Args...)
	if root.HasRemoteBackend() {
		shared = r.program(flags.Only("upgrade", "plugin-dir", "lockfile", "var", "var-file").Args("init", "-no-color", "-backend=false")...)
	}
	shared.Environ = shared.Environ.With(cache.Environ)
	err = cache.Use(ctx, func() error {
		defer cache.Trim(filepath.Join(call.Dir, ".terraform", "providers"), providers.MaxBytes)
		return r.initOnce(ctx, call, root, shared, caches)
	})
	switch {
	case providers.Unverifiable(err):
		r.note(unverifiableNote)
		// The failed init left links to packages that the next one will clear from the cache.
		if err := os.RemoveAll(filepath.Join(call.Dir, ".terraform", "providers")); err != nil {
			return err
		}
	case err != nil || !root.HasRemoteBackend():
		return err
	default:
		whole.Args = flags.Without("upgrade").Args("init", "-no-color")
	}
	return call.Run(ctx, whole)
}

// preferCommittedLock forgets the recorded providers if the source has a lock file of its own.
func (r *run) preferCommittedLock(dir string) {
	if _, err := os.Stat(filepath.Join(dir, lockFile)); err == nil && r.mayBeUpdate() {
		r.tools.Providers = ""
	}
}

// installOwn inits the grain's own unit, and unlocks each recorded provider whose version the module no longer allows.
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
		if err := worktree.Replace(filepath.Join(call.Dir, lockFile), []byte(rest), 0o644); err != nil {
			return err
		}
	}
}

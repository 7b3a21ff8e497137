package runner

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain/runner/internal/providers"
	"github.com/torq-env/torq/grain/runner/internal/standin"
	"github.com/torq-env/torq/grain/runner/internal/worktree"
	"github.com/torq-env/torq/grain/tfconfig"
)

func (r *Runner) providersDir() string  { return filepath.Join(r.Tools.Dir(), "providers") }
func (r *run) privateProviders() string { return filepath.Join(r.dir, "providers") }

// install runs init, with the shared providers on offer.
func (r *run) install(ctx context.Context, call *standin.Call, root tfconfig.Module, flags standin.Flags) error {
	private, err := providers.Private(r.privateProviders())
	if err != nil {
		return err
	}
	if !root.UsesProviders || len(flags.Only("plugin-dir")) > 0 {
		init := r.program(flags.Args("init", "-no-color")...)
		init.Environ = init.Environ.With(private)
		return call.Run(ctx, init)
	}
	if root.HasRemoteModules {
		if err := call.Run(ctx, r.program(r.variables.Args("get", "-no-color")...)); err != nil {
			return err
		}
	}
	lock, _ := os.ReadFile(filepath.Join(call.Dir, lockFile))
	if len(flags.Only("upgrade")) > 0 {
		lock = nil
	}
	modules, _ := tfconfig.FindInstalled(tfconfig.Disk{}, call.Dir, r.Spec.Engine) // the needs are only a guess
	needs := providers.Needs(r.terraform.Name, modules.Providers(), r.stateProviders, lock)
	if r.runner.agent != nil {
		return r.installConfined(ctx, call, flags, needs)
	}
	return r.installUnconfined(ctx, call, root, flags, needs)
}

// installUnconfined adds what init downloads to the cache. Runs that lack a provider take turns, so that it is fetched once.
// A remote backend may be slow, so it is set up after the turn.
func (r *run) installUnconfined(ctx context.Context, call *standin.Call, root tfconfig.Module, flags standin.Flags, needs providers.Wanted) error {
	cache := providers.For(r.runner.providersDir(), call.Dir, call.Environ).Besides(call.Dir, call.Environ)
	init := func(flags standin.Flags) error {
		if err := r.initWithOffer(ctx, call, cache, flags); err != nil {
			return err
		}
		cache.Touch(installedIn(call.Dir))
		return cache.Adopt(r.privateProviders(), r.dir)
	}
	if len(cache.Lacks(needs)) == 0 {
		return init(flags)
	}
	unlock, err := cache.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if len(cache.Lacks(needs)) > 0 {
		if !root.HasRemoteBackend() {
			return init(flags)
		} else if err := init(append(flags.Only("upgrade", "lockfile", "var", "var-file"), standin.ParseFlags("-backend=false")...)); err != nil {
			return err
		}
		flags = flags.Without("upgrade")
	}
	unlock()
	return init(flags)
}

// installConfined has the agent fill the cache. Whatever goes wrong with that, the init downloads for itself, and has the last word.
func (r *run) installConfined(ctx context.Context, call *standin.Call, flags standin.Flags, needs providers.Wanted) error {
	order := providers.NewOrder(r.terraform, call.Dir, call.Environ)
	cache := order.Cache(r.runner.providersDir()).Besides(call.Dir, call.Environ)
	if order.Fetch = cache.Lacks(needs); len(order.Fetch) > 0 {
		r.note("fetching for the shared cache: %s", listOrNone(order.Fetch.Sources()))
		if err := tell(ctx, r.runner.agent.peer, callStock, order); err != nil && ctx.Err() == nil {
			r.note("the agent could not fetch those, so this grain fetches its own: %s", shorten(err.Error()))
		}
	}
	if err := r.initWithOffer(ctx, call, cache, flags); err != nil {
		return err
	}
	// The agent takes no package from a run. It fetches for itself what this one had to.
	order.Used, order.Fetch = installedIn(call.Dir), cache.Lacks(providers.Downloaded(r.privateProviders()))
	_ = tell(ctx, r.runner.agent.peer, callStock, order)
	return nil
}

func (r *run) initWithOffer(ctx context.Context, call *standin.Call, cache providers.Cache, flags standin.Flags) error {
	offer := providers.Offer{
		Cache: cache, Dir: call.Dir, Private: r.privateProviders(), Stubs: !hostIsOff(call.Environ),
		Checksum: func(dir string) (string, error) { return r.checksum(ctx, dir) },
	}
	environ, unverifiable, err := offer.Make()
	if len(unverifiable) > 0 {
		r.note("the lock file has no checksum for the shared package of %s, so this grain fetches its own", listOrNone(unverifiable))
	}
	if err == nil {
		init := r.program(flags.Args("init", "-no-color")...)
		init.Environ = call.Environ.WithLazyGC().With(init.Environ).With(environ)
		err = call.Run(ctx, init)
	}
	return cmp.Or(err, offer.Settle(err == nil))
}

func installedIn(dir string) []string {
	return providers.Installed(filepath.Join(dir, ".terraform", "providers"))
}

// preferCommittedLock forgets the recorded providers if the source has a lock file of its own.
func (r *run) preferCommittedLock(dir string) {
	if _, err := os.Stat(filepath.Join(dir, lockFile)); err == nil && r.mayBeUpdate() {
		r.tools.Providers = ""
	}
}

// installOwn inits the grain's own unit, and unlocks each recorded provider whose version the module no longer allows.
func (r *run) installOwn(ctx context.Context, call *standin.Call, root tfconfig.Module, flags standin.Flags) error {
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

package providercache

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/internal/rpc"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/providers"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/workspace"
)

// Request describes an init that needs providers.
type Request struct {
	Engine           tool.Tool
	Flags            standin.Flags
	Needs            providers.Wanted
	HasRemoteBackend bool
}

// Init runs init, with the shared providers on offer.
func (c Client) Init(ctx context.Context, call *standin.Call, req Request) error {
	if c.Cache.Agent != nil {
		return c.installConfined(ctx, call, req)
	}
	return c.installUnconfined(ctx, call, req)
}

// PrivateDir is the folder for those that the run downloads itself.
func (c Client) PrivateDir() string { return filepath.Join(c.Dir, "providers") }

// installUnconfined adds what init downloads to the cache. Runs that lack a provider take turns, so that it is fetched once.
// A remote backend may be slow, so it is set up after the turn.
func (c Client) installUnconfined(ctx context.Context, call *standin.Call, req Request) error {
	flags, needs := req.Flags, req.Needs
	cache := providers.UnconfinedCache(c.Cache.Dir, call.Dir, call.Environ).WithoutMirrored(call.Dir, call.Environ)
	init := func(flags standin.Flags) error {
		if err := c.initFromCache(ctx, call, req.Engine, cache, flags); err != nil {
			return err
		}
		cache.Touch(InstalledIn(call.Dir))
		return cache.Adopt(c.PrivateDir(), c.Dir)
	}
	if len(cache.Missing(needs)) == 0 {
		return init(flags)
	}
	unlock, err := cache.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if len(cache.Missing(needs)) > 0 {
		if !req.HasRemoteBackend {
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
func (c Client) installConfined(ctx context.Context, call *standin.Call, req Request) error {
	fetch := providers.NewFetchRequest(req.Engine, call.Dir, call.Environ)
	cache := fetch.Cache(c.Cache.Dir).WithoutMirrored(call.Dir, call.Environ)
	fetch.Fetch = cache.Missing(req.Needs)
	if len(fetch.Fetch) > 0 {
		c.Note("fetching for the shared cache: %s", workspace.ListOrNone(fetch.Fetch.Sources()))
		if err := rpc.Notify(ctx, c.Cache.Agent, callFetch, fetch); err != nil && ctx.Err() == nil {
			c.Note("the agent could not fetch those, so this grain fetches its own: %s", workspace.Shorten(err.Error()))
		}
	}
	if err := c.initFromCache(ctx, call, req.Engine, cache, req.Flags); err != nil {
		return err
	}
	// The agent takes no package from a run. It fetches for itself what this one had to.
	fetch.Used, fetch.Fetch = InstalledIn(call.Dir), cache.Missing(providers.Downloaded(c.PrivateDir()))
	_ = rpc.Notify(ctx, c.Cache.Agent, callFetch, fetch)
	return nil
}

func (c Client) initFromCache(ctx context.Context, call *standin.Call, engine tool.Tool, cache providers.Cache, flags standin.Flags) error {
	plugins := providers.PluginCache{
		Cache: cache, Dir: call.Dir, Private: c.PrivateDir(), Stubs: !HostIsOff(call.Environ),
		Checksum: func(dir string) (string, error) { return c.Checksum(ctx, dir) },
	}
	environ, unverifiable, err := plugins.Prepare()
	if len(unverifiable) > 0 {
		c.Note("the lock file has no checksum for the shared package of %s, so this grain fetches its own", workspace.ListOrNone(unverifiable))
	}
	if err == nil {
		environ = call.Environ.WithLazyGC().With(process.Environ{"TF_INPUT": "0"}).With(environ)
		err = call.Run(ctx, standin.Program{Path: engine.Path, Args: flags.Args("init", "-no-color"), Environ: environ})
	}
	return cmp.Or(err, plugins.Finish(err == nil))
}

// InstalledIn lists the providers of an initialised folder.
func InstalledIn(dir string) []string {
	return providers.Installed(filepath.Join(dir, ".terraform", "providers"))
}

// HostIsOff is true if the user has asked for Terraform to start its own providers.
func HostIsOff(environ process.Environ) bool {
	return slices.Contains([]string{"off", "false", "no", "0"}, strings.ToLower(strings.TrimSpace(environ[grain.ProviderHostSwitch])))
}

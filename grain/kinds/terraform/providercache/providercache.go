// Package providercache is how a run uses the providers that its agent's runs share. It runs init with the cached
// packages, adds those that are missing, and looks up checksums and schemas. Package providers has the cache itself.
//
// A confined run can only read the cache, so it asks its agent to fill it. The agent takes no package from a run.
package providercache

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/internal/rpc"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/providers"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/sandbox"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/workspace"
)

// Cache is the shared providers, as an agent or a confined run sees them.
type Cache struct {
	Dir string
	// Executable is the stand-in's, which also reads schemas.
	Executable string
	// Sandbox, Environ and Fetcher are for an agent that fetches on behalf of its runs.
	Sandbox *sandbox.Sandbox
	Environ []string
	Fetcher *Fetcher
	// Agent is set in a confined run. SocketsExposed is true if other runs can reach that run's sockets.
	Agent          *rpc.Peer
	SocketsExposed bool
}

// Fetcher exposes providers.Fetcher to the runner, which keeps one for all its runs.
type Fetcher struct{ providers.Fetcher }

const (
	callFetch      rpc.Method[providers.FetchRequest, rpc.None] = "stock"
	callChecksum   rpc.Method[string, string]                   = "checksum"
	callSchemaFile rpc.Method[schemaRequest, string]            = "schema file"
)

var errNotCached = errors.New("that is no package of the agent's")

// Serve answers a confined run. isGiven reports whether the agent itself gave the run that Terraform.
func (c Cache) Serve(peer *rpc.Peer, isGiven func(tool.Tool) bool) {
	callFetch.Handle(peer, func(ctx context.Context, request providers.FetchRequest) (rpc.None, error) {
		if !isGiven(request.Engine) {
			return rpc.None{}, errors.New("the run was not given that Terraform")
		}
		return rpc.None{}, c.Fetcher.Fetch(ctx, c.Dir, request, c.Environ, c.runConfined)
	})
	callChecksum.Handle(peer, func(ctx context.Context, dir string) (string, error) {
		if !c.isCached(dir) {
			return "", errNotCached
		}
		return providers.Memo(c.Dir).Checksum(ctx, dir)
	})
	callSchemaFile.Handle(peer, func(ctx context.Context, request schemaRequest) (string, error) {
		if !c.isCached(request.Package.Dir) {
			return "", errNotCached
		}
		return c.readSchema(ctx, providers.Memo(c.Dir), request)
	})
}

// runConfined calls fetch in a sandbox room that no run can write to, with a private folder that none can read.
func (c Cache) runConfined(stage string, fetch func(private string, confine func(*exec.Cmd)) error) error {
	room, err := c.Sandbox.Open(stage)
	if err != nil {
		return err
	}
	err = fetch(room.Temp(), func(cmd *exec.Cmd) { c.Sandbox.Confine(cmd, stage, room.Temp()) })
	return errors.Join(err, room.Close())
}

// Client is one run's use of the cache.
type Client struct {
	Cache Cache
	*workspace.Workspace
}

// Request describes an init that needs providers.
type Request struct {
	Engine           tool.Tool
	Flags            standin.Flags
	Needs            providers.Wanted
	HasRemoteBackend bool
}

// Init runs init, with providers from the shared cache.
func (c Client) Init(ctx context.Context, call *standin.Call, req Request) error {
	if c.Cache.Agent != nil {
		return c.installConfined(ctx, call, req)
	}
	return c.installUnconfined(ctx, call, req)
}

// PrivateDir is the run's own plugin cache.
func (c Client) PrivateDir() string { return filepath.Join(c.Dir, "providers") }

// installUnconfined adds init's downloads to the cache. Runs that lack a provider take the cache's lock, so that it is
// fetched once. A remote backend may be slow, so it is set up after the lock is released.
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

// installConfined asks the agent to fill the cache. If that fails, init downloads for itself.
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
	// The agent trusts no package from a run, so it downloads again whatever this one had to.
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

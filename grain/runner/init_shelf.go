package runner

import (
	"context"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain/runner/internal/module"
	"github.com/torq-env/torq/grain/runner/internal/providers"
	"github.com/torq-env/torq/grain/runner/internal/standin"
)

// installFromShelf is the init of a confined run. Its plugin cache is its own, with links to the shared packages.
// Whatever goes wrong with those, the init downloads for itself, and has the last word.
func (r *run) installFromShelf(ctx context.Context, call *standin.Call, flags standin.Flags, init standin.Program) error {
	if len(flags.Only("plugin-dir")) > 0 {
		return call.Run(ctx, init)
	}
	order := providers.NewOrder(r.terraform, call.Environ)
	shelf := order.Shelf(r.runner.providersDir()).Besides(call.Dir, call.Environ)
	lock, _ := os.ReadFile(filepath.Join(call.Dir, lockFile))
	if len(flags.Only("upgrade")) > 0 {
		lock = nil
	}
	needs := providers.Needs(r.terraform.Name, module.Providers(call.Dir, r.usesTofu()), r.stateProviders, lock)
	if order.Fetch = shelf.Lacks(needs); len(order.Fetch) > 0 {
		r.note("fetching for the shared cache: %s", listOrNone(order.Fetch.Sources()))
		if err := tell(ctx, r.runner.agent.peer, callStock, order); err != nil && ctx.Err() == nil {
			r.note("the agent could not fetch those, so this grain fetches its own: %s", shorten(err.Error()))
		}
	}
	own, installed := r.privateProviders(), filepath.Join(call.Dir, ".terraform", "providers")
	linked := init
	linked.Environ = linked.Environ.With(shelf.LinkInto(own))
	err := call.Run(ctx, linked)
	if providers.Unverifiable(err) || providers.Unwritable(err) {
		r.note(unverifiableNote)
		providers.Unlink(own)
		if err = os.RemoveAll(installed); err == nil {
			err = call.Run(ctx, init)
		}
	}
	if err == nil {
		// The agent takes no package from a run. It fetches for itself what this one had to.
		order.Used, order.Fetch = providers.Installed(installed), shelf.Lacks(providers.Downloaded(own))
		_ = tell(ctx, r.runner.agent.peer, callStock, order)
	}
	return err
}

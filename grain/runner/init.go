package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/backend"
	"github.com/torq-env/torq/grain/runner/internal/module"
	"github.com/torq-env/torq/grain/runner/internal/plan"
	"github.com/torq-env/torq/grain/runner/internal/standin"
)

const lockFile = ".terraform.lock.hcl"

// workdir is the initialised module of the grain's own unit.
type workdir struct {
	dir    string
	module module.Module
	// flags are those of the last init.
	flags []string
	// state is as init found it, and resources counts what it holds as last seen.
	state     grain.StateClaim
	resources int
	// inherited are the sorted addresses that earlier environments left under the grain's provisioner-id.
	inherited []string
	// disowned is true if the grain's first apply found the state in somebody else's hands.
	disowned bool
	// complete is true once the state has been read as the apply left it.
	complete bool
	// unwritten is true if the apply could not write its last state where that belongs.
	unwritten bool
	// listing is of the tree before planning, where the plan may have to wait at a gate.
	listing plan.Listing
}

// isInitialised is true if another init would change nothing.
func (w *workdir) isInitialised(call *standin.Call, root module.Module, args []string) bool {
	_, undone := backend.Identify(call.Dir, call.Environ)
	return undone == nil && call.Dir == w.dir && root.Fingerprint == w.module.Fingerprint && slices.Equal(args, w.flags)
}

// onInit initialises the unit. Terragrunt may ask any number of times, but the stored state is put
// in place once: doing so again would undo an apply, or a hook's `state rm`.
func (r *run) onInit(ctx context.Context, call *standin.Call) error {
	first := r.work == nil
	if first {
		r.preferCommittedLock(call.Dir)
	}
	root, flags, err := r.settleBackend(call)
	if err != nil {
		return err
	}
	args := flags.Args("init", "-no-color")
	if !first && r.work.isInitialised(call, root, args) {
		return nil
	}
	// OpenTofu's init may read the inputs.
	if root.HasRemoteBackend() || root.HasRemoteModules || r.usesTofu() {
		if err := r.awaitOrder(ctx); err != nil {
			return err
		}
	}
	if first {
		if err := r.beforeFirstInit(ctx, call.Dir, root); err != nil {
			return err
		}
	}
	r.step("init")
	if err := r.installOwn(ctx, call, root, flags); err != nil {
		return err
	}
	if r.headStart != nil {
		if err := r.awaitOrder(ctx); err != nil {
			return err
		} else if err := r.writeInputs(call.Dir, root); err != nil {
			return err
		}
	}
	locked, err := os.ReadFile(filepath.Join(call.Dir, lockFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r.tools.Providers = string(locked)
	if !first {
		r.work.module, r.work.flags = root, args
		return r.checkWorkspace(call)
	}

	if err := r.selectWorkspace(ctx, call, root); errors.Is(err, errNoWorkspace) && !r.Owned {
		r.note("the workspace %s does not exist yet, so the plan starts from an empty state", r.Spec.Workspace)
		if r.noWorkspace = true; backend.Forget(call.Dir) != nil {
			return err
		}
		return r.onInit(ctx, call)
	} else if err != nil {
		return err
	}
	work := &workdir{dir: call.Dir, module: root, flags: args}
	if err := r.openState(ctx, call, work); err != nil {
		return err
	}
	r.work = work
	switch {
	case r.Action == grain.Apply:
		// The unit's hooks for apply may read these files.
		return r.saved.Restore(r.tree())
	case r.Action == grain.Deploy && r.Spec.Gated:
		work.listing, err = r.tree().List()
		return err
	}
	return nil
}

// settleBackend overrides the backend of a module whose state torq manages, or whose grain has a
// backend of its own, and returns the module with the flags to init it by.
func (r *run) settleBackend(call *standin.Call) (module.Module, standin.Flags, error) {
	root := module.Read(call.Dir, r.usesTofu())
	// Nothing is ever migrated: the folder is fresh, and the state is where it belongs.
	flags := append(call.Flags(), r.options("init")...).Without("no-color", "migrate-state", "force-copy")
	if r.tools.Providers != "" {
		flags = flags.Without("upgrade")
	}
	mayBeRemote := r.Spec.State != grain.StateManaged && !r.noWorkspace
	override, own := backend.Managed, flags.Without("backend-config", "backend")
	switch {
	case mayBeRemote && r.Spec.Backend.Type != "":
		override, own = backend.Generate(r.Spec.Backend, r.stateName()), append(own, r.settings.backendConfig...)
	case mayBeRemote && root.HasRemoteBackend():
		return root, append(flags, r.settings.backendConfig...), nil
	case !r.noWorkspace && (len(r.Spec.BackendConfig) > 0 || r.Spec.Backend.Type != ""):
		r.warn("torq manages the grain's state, so `backend` and `backend-config` are not used; they are for a remote backend")
	}
	if err := backend.Override(call.Dir, root.Files, override); err != nil {
		return root, nil, fmt.Errorf("override the backend: %w", err)
	}
	return module.Read(call.Dir, r.usesTofu()), own, nil
}

func (r *run) beforeFirstInit(ctx context.Context, dir string, root module.Module) error {
	if err := r.chooseTerraform(ctx, root.RequiredVersions); err != nil {
		return err
	}
	if err := r.writeInputs(dir, root); err != nil {
		return err
	}
	if r.tools.Providers != "" {
		if err := os.WriteFile(filepath.Join(dir, lockFile), []byte(r.tools.Providers), 0o644); err != nil {
			return err
		}
	}
	if r.Spec.Workspace != "" && (root.Backend == "remote" || root.Backend == "cloud") {
		// These have no default workspace for init to begin in.
		if err := backend.Select(dir, r.Spec.Workspace); err != nil {
			return err
		}
	}
	return backend.RemoveStray(dir)
}

// tree is the run's copy of the source, once init has shown where the module lies in it.
func (r *run) tree() plan.Tree {
	tree := plan.Tree{Root: r.root}
	if copied := r.kind.Copy(r.work.dir); copied != "" {
		tree.Copy = r.inRepository(copied)
	}
	return tree
}

// inRepository spells a path in the run's tree as its repository would.
func (r *run) inRepository(path string) string {
	if relative, err := filepath.Rel(r.root, path); err == nil {
		return filepath.ToSlash(relative)
	}
	return path
}

package driver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/backend"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/workspace"
)

// cleanupTimeout bounds what a cancel does not stop, such as reading a remote state after an apply.
const cleanupTimeout = 2 * time.Minute

// openState finds which state init chose, and claims it.
func (r *run) openState(ctx context.Context, call *standin.Call, work *workdir) error {
	claim, err := backend.Claim(call.Dir, r.statesDir(call.Dir), call.Environ)
	if err != nil {
		return err
	}
	found := claim.Backend
	managed := found.Type == grain.ManagedBackend
	if managed == work.module.HasRemoteBackend() {
		return fmt.Errorf("init chose %s, which is not what the module's files declare", found)
	}
	work.claim = claim
	if !managed && !r.Action.Inspects() {
		if err := r.releaseLeftLock(ctx, call); err != nil {
			return err
		}
		if claim.MayBeAt(r.Restore) {
			if err := r.pushRestored(ctx, call, work); err != nil {
				return err
			}
		}
	}
	state, data, err := r.readState(ctx, call, work)
	if err != nil {
		return err
	}
	work.claim.Lineage, work.claim.Serial, work.claim.Resources = state.Lineage, state.Serial, len(state.Resources)
	r.Note("using %s", found)
	if !managed && !r.Owned {
		if err := r.reportForeign(ctx, found, state); err != nil {
			return err
		}
	}
	if err := protocol.ClaimState.Send(ctx, r.Host, work.claim); err != nil {
		return err
	}
	if r.Action == grain.Apply && !work.claim.Matches(r.bundle.State) {
		return kind.ErrStale
	}
	if err := r.takeOver(ctx, work, state); err != nil {
		return err
	} else if err := r.inherit(ctx, state); err != nil {
		return err
	}
	if managed {
		return r.Host.WatchState(r.managedFile(work), backend.ErroredFile(call.Dir))
	}
	if err := r.checkNothingAdded(ctx, state); err != nil {
		return err
	}
	if err := r.checkCaughtUp(ctx, work, state); err != nil {
		return err
	}
	if err := r.Host.WatchState(r.remoteCopy(), backend.ErroredFile(call.Dir)); err != nil {
		return err
	}
	return r.copyRemote(data)
}

// checkNothingAdded refuses a remote state to which somebody has added resources since the grain's
// last apply. After a crash torq cannot tell theirs from its own, and takes all for its own.
func (r *run) checkNothingAdded(ctx context.Context, state grain.State) error {
	if !r.StateComplete || r.Spec.State == grain.StateAdopt {
		return nil
	}
	known, err := r.storedState(ctx)
	if err != nil || known.Encrypted {
		return err
	}
	if added := notAmong(known.Resources, state.Resources); len(added) > 0 {
		return fmt.Errorf("somebody has added %s to the grain's state, and torq destroys only what it created. "+
			"Destroy that, or take it out with `terraform state rm`, and retry; or end the environment with --force", workspace.ListOrNone(added))
	}
	return nil
}

// takeOver accepts the resources that earlier environments made under the grain's provisioner-id, and refuses a state
// that has any others.
func (r *run) takeOver(ctx context.Context, work *workdir, state grain.State) error {
	if r.Spec.ProvisionerID == "" || r.Owned || r.Spec.State == grain.StateAdopt || len(state.Resources) == 0 {
		return nil
	}
	left, err := r.storedState(ctx)
	if err != nil {
		return err
	}
	work.inherited = left.Resources
	if left.Encrypted {
		work.inherited = state.Resources
	}
	if added := notAmong(work.inherited, state.Resources); len(added) > 0 {
		return refuseForeign("beside what the provisioner-id was left with, the state has", added)
	}
	r.Note("taking over the provisioner-id %s, with its resources (%d)", r.Spec.ProvisionerID, len(state.Resources))
	return nil
}

// inherit fetches the secrets, access record and files that an earlier environment left with the state.
func (r *run) inherit(ctx context.Context, state grain.State) error {
	if r.Owned || state.Lineage == "" {
		return nil
	}
	left, err := protocol.Inheritance.Ask(ctx, r.Host, state.Lineage)
	if err != nil {
		return err
	}
	for _, secret := range left.Secrets {
		r.AddSecret(secret)
	}
	r.Access = left.Access
	if r.Access == nil {
		// No earlier apply is on record, so there is nothing to compare with.
		r.Access = r.access
	}
	return r.RestoreLeftFiles(left.Files, true)
}

// notAmong returns the addresses that are not among the known ones, which are sorted.
func notAmong(known, addresses []string) []string {
	return slices.DeleteFunc(slices.Clone(addresses), func(address string) bool {
		_, found := slices.BinarySearch(known, address)
		return found
	})
}

// statesDir holds a managed state. It is outside the module's folder, except for a plan that was made with it inside.
func (r *run) statesDir(workDir string) string {
	if r.Action == grain.Apply && !r.bundle.StateOutside {
		return workDir
	}
	return filepath.Join(r.Dir, "state")
}

func (r *run) managedFile(work *workdir) string {
	return backend.ManagedFile(r.statesDir(work.dir), work.claim.Backend.Workspace)
}

// placeState puts a managed state where init will look for it.
func (r *run) placeState(ctx context.Context, call *standin.Call) (grain.State, error) {
	workspace := backend.Workspace(call.Dir, call.Environ)
	file := backend.ManagedFile(r.statesDir(call.Dir), workspace)
	if err := backend.CheckWorkspace(workspace); err != nil {
		return grain.State{}, err
	} else if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return grain.State{}, err
	}
	stored, err := protocol.State.Get(ctx, r.Host)
	if err != nil {
		return grain.State{}, fmt.Errorf("fetch the state: %w", err)
	} else if stored == nil {
		return grain.State{}, nil
	} else if err := os.WriteFile(file, stored, 0o600); err != nil {
		return grain.State{}, err
	}
	return parseState(stored)
}

// readState returns the state as it is now. data is set for a remote state that has been written.
func (r *run) readState(ctx context.Context, call *standin.Call, work *workdir) (state grain.State, data []byte, err error) {
	managed := work.claim.Backend.Type == grain.ManagedBackend
	if managed {
		text, readErr := os.ReadFile(r.managedFile(work))
		if readErr != nil && !errors.Is(readErr, fs.ErrNotExist) {
			return state, nil, readErr
		}
		state, err = parseState(text)
	}
	if !managed || state.Encrypted {
		if data, err = r.output(ctx, call, r.ownCommand("state pull")); err == nil {
			data = fromJSON(data)
			state, err = parseState(data)
		}
	}
	if err != nil {
		return state, nil, fmt.Errorf("read %s: %w", work.claim.Backend, err)
	}
	if managed || state.Serial == 0 && len(state.Resources) == 0 {
		data = nil
	}
	if !managed && data == nil {
		// Terraform makes up a lineage for a state that does not exist yet.
		state.Lineage = ""
	}
	for _, output := range state.Outputs {
		if output.Sensitive {
			r.Mask.AddJSON(output.Value)
		}
	}
	work.state = state
	return state, data, nil
}

func parseState(text []byte) (grain.State, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return grain.State{}, nil
	}
	return grain.ReadState(text)
}

// refreshState reads the state again, even in a cancelled run, and has a copy of a remote one uploaded.
func (r *run) refreshState(ctx context.Context, call *standin.Call) (grain.State, error) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer stop()
	state, data, err := r.readState(ctx, call, r.work)
	if err != nil {
		return state, err
	}
	return state, r.copyRemote(data)
}

func (r *run) remoteCopy() string { return filepath.Join(r.Dir, "remote.tfstate") }

// copyRemote writes a remote state to the file that the agent uploads, once the grain owns that state.
func (r *run) copyRemote(data []byte) error {
	if data == nil || !r.Owned {
		return nil
	}
	return os.WriteFile(r.remoteCopy(), data, 0o600)
}

// checkWorkspace makes sure that a call would use the state that was claimed.
func (r *run) checkWorkspace(call *standin.Call) error {
	if r.work == nil {
		return fmt.Errorf("the unit called Terraform's %s without init", call.Command())
	}
	if call.Dir != r.work.dir {
		return errors.New("the unit's working folder changed during the run; its source must not depend on a hook after init")
	}
	claimed := r.work.claim
	now, err := backend.Identify(call.Dir, r.statesDir(call.Dir), call.Environ)
	if err != nil {
		return err
	}
	if now != claimed.Backend {
		return fmt.Errorf("init chose %s (workspace %s), but %s would use %s (workspace %s); "+
			"choose the backend and workspace before init, and the same for every command",
			claimed.Backend.Type, claimed.Backend.Workspace, call.Command(), now, now.Workspace)
	}
	if now.Type == grain.ManagedBackend && claimed.Resources > 0 {
		// Terraform would take a missing file for a state with nothing in it.
		if info, err := os.Stat(r.managedFile(r.work)); err != nil || info.Size() == 0 {
			return errors.New("a hook removed the state file from the run's folder; torq still has the state. Hooks must leave it in place")
		}
	}
	return nil
}

// holdsNothing is true if the run has seen its state, and that has no resources.
func (r *run) holdsNothing() bool {
	r.Mu.Lock()
	defer r.Mu.Unlock()
	return r.work != nil && len(r.work.state.Resources) == 0 && r.refusal == nil
}

// storedState is the server's copy of the grain's state. It is zero if there is none.
func (r *run) storedState(ctx context.Context) (grain.State, error) {
	stored, err := protocol.State.Get(ctx, r.Host)
	if err != nil {
		return grain.State{}, fmt.Errorf("fetch the state: %w", err)
	}
	return parseState(stored)
}

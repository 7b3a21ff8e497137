package driver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/backend"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/workspace"
)

// keepUnwritten fails an apply that could not write its last state. Terraform then leaves that in
// errored.tfstate, which is watched, or failing that too, prints it.
func (r *run) keepUnwritten(applyErr error) error {
	var failure *standin.Failure
	if !errors.As(applyErr, &failure) {
		return nil
	}
	if failure.State != nil {
		r.Host.KeepState(failure.State)
	} else if _, err := os.Stat(backend.ErroredFile(r.work.dir)); err != nil {
		return nil //nolint:nilerr // the state was written
	}
	r.work.ending = stateUnwritten
	if r.work.claim.Backend.Type == grain.ManagedBackend {
		return fmt.Errorf("the state could not be written to the agent's disk, so torq took it from Terraform directly.\n%w", applyErr)
	}
	return fmt.Errorf("%s was not written, so torq kept what it should hold. No run can go on without that: once the backend works, "+
		"use `torq env state --restore current` and retry, or save it with `torq env state` and use `terraform state push`.\n%w",
		r.work.claim.Backend, applyErr)
}

// checkCaughtUp refuses a remote state that still lacks what the last apply could not write there.
// Its serial proves nothing, since anybody's write raises that.
func (r *run) checkCaughtUp(ctx context.Context, work *workdir, state grain.State) error {
	if !r.Unwritten {
		return nil
	}
	kept, err := r.storedState(ctx)
	if missing := notAmong(state.Resources, kept.Resources); len(missing) > 0 {
		return fmt.Errorf("%s has been written since it refused the last apply's state, and lacks %s. Import that, or save torq's copy "+
			"with `torq env state` and use `terraform state push -force`, and retry; or end the environment with --force",
			work.claim.Backend, workspace.ListOrNone(missing))
	}
	return err
}

// pushRestored gives the backend the stored state, unless that would overwrite resources that are newer or another's.
func (r *run) pushRestored(ctx context.Context, call *standin.Call, work *workdir) error {
	stored, err := protocol.State.Get(ctx, r.Host)
	if err != nil {
		return fmt.Errorf("fetch the state: %w", err)
	}
	want, wantErr := grain.ReadState(stored)
	has, _, err := r.readState(ctx, call, work)
	if err := errors.Join(wantErr, err); err != nil {
		return err
	}
	empty := len(has.Resources) == 0 && len(want.Resources) > 0
	if behind := has.Lineage == want.Lineage && has.Serial < want.Serial; !empty && !behind {
		if missing := notAmong(has.Resources, want.Resources); len(missing) > 0 {
			r.Warn(fmt.Sprintf("the restored state was not pushed, since %s has moved on; that lacks %s", work.claim.Backend, workspace.ListOrNone(missing)))
		}
		return nil
	}
	file := filepath.Join(r.Dir, "restored.tfstate")
	if err := os.WriteFile(file, stored, 0o600); err != nil {
		return err
	}
	r.Note("pushing the restored state to %s", work.claim.Backend)
	if err := call.Run(ctx, r.ownCommand("state push", file)); err != nil {
		return fmt.Errorf("push the restored state: %w", err)
	}
	// Terraform gives a state that did not exist a lineage and a serial of its own, whatever is pushed.
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer stop()
	if has, _, err = r.readState(ctx, call, work); err == nil && has.Serial <= 1 && (has.Lineage != want.Lineage || has.Serial < want.Serial) {
		err = call.Run(ctx, r.ownCommand("state push", "-force", file))
	}
	return err
}

package states

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// Claim lets the run use the state that it found, unless that is, or may be, somebody else's. A run that only
// inspects is checked like any other, but claims nothing.
func (r Keeper) Claim(claim grain.StateClaim) error {
	if err := r.claimName(); err != nil {
		return err
	}
	check := r.checkNewState
	if r.Instance.Owned {
		check = r.checkSameState
	}
	if err := check(claim); err != nil || r.Run.Action.Inspects() {
		return err
	}
	r.Instance.Restoring = false
	// An owner's earlier claim may know a lineage that this one lacks.
	if !r.Instance.Owned || claim.Lineage != "" {
		if err := r.Tx.ClaimState(r.Run.InstanceID, claim.Backend, claim.Lineage); err != nil {
			return err
		}
	}
	return r.Tx.SetHasState(r.Run)
}

func (r Keeper) claimName() error {
	use, err := provisionerIDUseOf(r.Tx, r.Run)
	switch {
	case err != nil || use.Name == "":
		return err
	case r.Run.Action.Inspects():
		return use.checkFree(r.Tx)
	}
	return use.hold(r.Tx)
}

func (r Keeper) checkHolder(claim grain.StateClaim) error {
	holder, err := r.Tx.OtherHolder(r.Run.InstanceID, claim.Backend, claim.Lineage)
	if errors.Is(err, store.ErrNotFound) || claim.Backend.Type == grain.ManagedBackend {
		return nil
	} else if err != nil {
		return err
	}
	return grain.Refuse("%s is held by %s. End that, give each environment its own state key, or set `state: managed`. %s",
		claim.Backend, describeHolder(holder, r.Env.Space), secondStateWarning)
}

// secondStateWarning goes with any advice to give a module a second state.
const secondStateWarning = "A second state is safe only if each environment names its resources differently, as with << .envId >>: " +
	"many creates take over a resource that has the name already, and change it"

// describeHolder tells one space nothing of another.
func describeHolder(holder store.Holder, space string) string {
	if holder.Space != space {
		return "an environment of another space"
	}
	return fmt.Sprintf("the grain %s of the environment %s", holder.Grain, holder.Environment)
}

// checkNewState is for a grain that has not applied yet.
func (r Keeper) checkNewState(claim grain.StateClaim) error {
	if err := r.checkHolder(claim); err != nil {
		return err
	}
	configuration, err := r.Tx.Configuration(r.Run.ConfigurationID)
	use, useErr := provisionerIDUseOf(r.Tx, r.Run)
	if err := errors.Join(err, useErr); err != nil {
		return err
	}
	adopts, inherits := configuration.Spec.State == grain.StateAdopt, false
	if use.Name != "" {
		inherits, err = r.checkTakeover(use, claim, adopts)
	}
	if err != nil || claim.Resources == 0 || adopts || inherits {
		return err
	}
	return grain.Refuse("%s already has resources (%d), which torq did not create and would destroy at teardown. "+
		"Set `state: adopt` to take them over, or `state: managed` to give this environment a state of its own. %s",
		claim.Backend, claim.Resources, secondStateWarning)
}

// checkTakeover first spells the claim as the name's record does, which may be older.
func (r Keeper) checkTakeover(use provisionerIDUse, claim grain.StateClaim, adopts bool) (bool, error) {
	left, err := r.Tx.NamedState(use.StateName)
	if err != nil {
		return false, err
	} else if isAt(claim, left.Backend, left.Lineage) {
		claim.Backend = left.Backend
	}
	return use.checkTakeover(r.Tx, claim, adopts)
}

// isAt reports whether a claim leads where a record does. Several states may share a former address, so that needs the lineage too.
func isAt(claim grain.StateClaim, backend grain.Backend, lineage string) bool {
	return claim.Backend == backend || claim.MayBeAt(backend) && (lineage == "" || lineage == claim.Lineage)
}

// checkSameState is for a grain that owns a state, and must find it again as it left it.
func (r Keeper) checkSameState(claim grain.StateClaim) error {
	id := r.Run.InstanceID
	backend, backendErr := r.Tx.Backend(id)
	last, lastErr := r.Tx.CurrentState(id)
	recorded, recordedErr := r.Tx.Resources(id)
	claimed, claimedErr := r.Tx.ClaimedLineage(id)
	if err := errors.Join(backendErr, lastErr, recordedErr, claimedErr); err != nil {
		return err
	}
	// Until a state arrives, the first claim is all that says which one is the grain's.
	lineage := cmp.Or(last.Lineage, claimed)
	const mend = "`torq env state` prints the last state that torq saw: put it back with `--restore current` or " +
		"`terraform state push` and retry, or end the environment with --force"
	sameLineage := claim.Lineage == lineage
	// A destroy whose report was lost has emptied the state itself.
	emptiedByUs := r.Instance.DestroyBegun && (sameLineage || last.Version == 0)
	switch {
	case !isAt(claim, backend, lineage):
		return grain.Refuse("the grain was applied with %s, but its settings now lead to %s; "+
			"restore those settings (--refresh-env sends the shell's again) and retry", backend, claim.Backend)
	case claim.Resources == 0 && len(recorded) > 0 && !emptiedByUs:
		return grain.Refuse("%s is empty, but torq recorded resources in it (%d). %s", backend, len(recorded), mend)
	case lineage != "" && claim.Lineage != "" && !sameLineage:
		return grain.Refuse("%s has been replaced by another (lineage %s, not %s). %s", backend, claim.Lineage, lineage, mend)
	case last.Version > 0 && !sameLineage && r.Run.Action != grain.Destroy:
		// An apply would begin a new lineage, and what it made would be in recovery versions only.
		return grain.Refuse("%s is gone. %s", backend, mend)
	case last.Version > 0 && sameLineage && claim.Serial < last.Serial:
		return grain.Refuse("%s is older than the last that torq saw (serial %d, not %d). %s", backend, claim.Serial, last.Serial, mend)
	}
	return r.checkHolder(claim)
}

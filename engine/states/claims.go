package states

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// Claim lets the run use the state that it found, unless that is or may be somebody else's. A run that only plans is
// checked like any other, but claims nothing.
func (k Keeper) Claim(claim grain.StateClaim) error {
	if err := k.claimName(); err != nil {
		return err
	}
	check := k.checkNewState
	if k.Instance.Owned {
		check = k.checkSameState
	}
	if err := check(claim); err != nil || k.Run.Action.Inspects() {
		return err
	}
	k.Instance.Restoring = false
	// Do not replace an owner's recorded lineage with an empty one.
	if !k.Instance.Owned || claim.Lineage != "" {
		if err := k.Tx.ClaimState(k.Run.InstanceID, claim.Backend, claim.Lineage); err != nil {
			return err
		}
	}
	return k.Tx.SetHasState(k.Run)
}

func (k Keeper) claimName() error {
	use, err := provisionerIDUseOf(k.Tx, k.Run)
	switch {
	case err != nil || use.Name == "":
		return err
	case k.Run.Action.Inspects():
		return use.checkFree(k.Tx)
	}
	return use.hold(k.Tx)
}

func (k Keeper) checkHolder(claim grain.StateClaim) error {
	holder, err := k.Tx.OtherHolder(k.Run.InstanceID, claim.Backend, claim.Lineage)
	if errors.Is(err, store.ErrNotFound) || claim.Backend.Type == grain.ManagedBackend {
		return nil
	} else if err != nil {
		return err
	} else if claim.Backend.Type == grain.IdentityBackend {
		return grain.Refuse("%s is held by %s. End that, or give each environment a name of its own there, as with << .envId >>",
			claim.Backend, describeHolder(holder, k.Env.Space))
	}
	return grain.Refuse("%s is held by %s. End that, give each environment its own state key, or set `state: managed`. %s",
		claim.Backend, describeHolder(holder, k.Env.Space), secondStateWarning)
}

// secondStateWarning follows any advice to give a module a second state.
const secondStateWarning = "A second state is safe only if each environment names its resources differently, as with << .envId >>: " +
	"many creates take over a resource that has the name already, and change it"

// describeHolder names a holder, unless it is in another space.
func describeHolder(holder store.Holder, space string) string {
	if holder.Space != space {
		return "an environment of another space"
	}
	return fmt.Sprintf("the grain %s of the environment %s", holder.Grain, holder.Environment)
}

// checkNewState checks the state of a grain that has not applied yet.
func (k Keeper) checkNewState(claim grain.StateClaim) error {
	if err := k.checkHolder(claim); err != nil {
		return err
	}
	configuration, err := k.Tx.Configuration(k.Run.ConfigurationID)
	use, useErr := provisionerIDUseOf(k.Tx, k.Run)
	if err := errors.Join(err, useErr); err != nil {
		return err
	}
	adopts, inherits := configuration.Spec.State == grain.StateAdopt, false
	if use.Name != "" {
		inherits, err = use.checkTakeover(k.Tx, claim, adopts)
	}
	if err != nil || claim.Resources == 0 || adopts || inherits {
		return err
	}
	return grain.Refuse("%s already has resources (%d), which torq did not create and would destroy at teardown. "+
		"Set `state: adopt` to take them over, or `state: managed` to give this environment a state of its own. %s",
		claim.Backend, claim.Resources, secondStateWarning)
}

// isAt reports whether a claim is for the recorded backend. Several states may share a former address, so a match by
// that needs the lineage too.
func isAt(claim grain.StateClaim, backend grain.Backend, lineage string) bool {
	return claim.Backend == backend || claim.MayBeAt(backend) && (lineage == "" || lineage == claim.Lineage)
}

// checkSameState checks that a grain which owns a state has found it as it left it.
func (k Keeper) checkSameState(claim grain.StateClaim) error {
	id := k.Run.InstanceID
	backend, backendErr := k.Tx.Backend(id)
	last, lastErr := k.Tx.CurrentState(id)
	recorded, recordedErr := k.Tx.Resources(id)
	claimed, claimedErr := k.Tx.ClaimedLineage(id)
	if err := errors.Join(backendErr, lastErr, recordedErr, claimedErr); err != nil {
		return err
	}
	// Until a state arrives, the first claim is all that says which one is the grain's.
	lineage := cmp.Or(last.Lineage, claimed)
	const advice = "`torq env state` prints the last state that torq saw: put it back with `--restore current` or " +
		"`terraform state push` and retry, or end the environment with --force"
	sameLineage := claim.Lineage == lineage
	// A destroy whose report was lost has emptied the state itself.
	emptiedByUs := k.Instance.DestroyBegun && (sameLineage || last.Version == 0)
	switch {
	case !isAt(claim, backend, lineage):
		return grain.Refuse("the grain was applied with %s, but its settings now lead to %s; "+
			"restore those settings (--refresh-env sends the shell's again) and retry", backend, claim.Backend)
	case claim.Resources == 0 && len(recorded) > 0 && !emptiedByUs:
		return grain.Refuse("%s is empty, but torq recorded resources in it (%d). %s", backend, len(recorded), advice)
	case lineage != "" && claim.Lineage != "" && !sameLineage:
		return grain.Refuse("%s has been replaced by another (lineage %s, not %s). %s", backend, claim.Lineage, lineage, advice)
	case last.Version > 0 && !sameLineage && k.Run.Action != grain.Destroy:
		// An apply would begin a new lineage, so its states would all be stored as recovery versions.
		return grain.Refuse("%s is gone. %s", backend, advice)
	case last.Version > 0 && sameLineage && claim.Serial < last.Serial:
		return grain.Refuse("%s is older than the last that torq saw (serial %d, not %d). %s", backend, claim.Serial, last.Serial, advice)
	}
	return k.checkHolder(claim)
}

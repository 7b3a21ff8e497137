package states

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/grain/shortlist"
	"github.com/torq-env/torq/store"
)

// An object is untracked if only a recovery version knows it, so that no teardown would destroy it. Objects are
// compared by id, since a lost apply and the one that replaced it may each have created the same address.

// untrackedWarning is the prefix of a grain's warnings about untracked resources.
const untrackedWarning = "recovery version "

// maxAddressesShown keeps a warning readable.
const maxAddressesShown = 20

type storedVersion struct {
	store.StoredState
	state   grain.State
	objects []grain.Object
}

// storedVersions are those of one instance, oldest first.
type storedVersions []storedVersion

func readVersions(tx *store.Tx, instanceID string) (storedVersions, error) {
	stored, err := tx.States(instanceID)
	read := make(storedVersions, len(stored))
	for i, one := range stored {
		data, err := tx.StateData(instanceID, one.Version)
		if err != nil {
			return nil, err
		}
		state, stateErr := grain.ReadState(data)
		objects, err := grain.ReadObjects(data)
		if err := errors.Join(stateErr, err); err != nil {
			return nil, fmt.Errorf("read version %d of a state: %w", one.Version, err)
		}
		read[i] = storedVersion{one, state, objects}
	}
	return read, err
}

// current returns the newest version that is not a recovery version, or the zero value.
func (all storedVersions) current() storedVersion {
	for _, v := range slices.Backward(all) {
		if !v.Recovery {
			return v
		}
	}
	return storedVersion{}
}

// untracked lists the addresses of a version's untracked objects. An object that any tracked version has known does not
// count: it was destroyed, or removed on purpose.
func (all storedVersions) untracked(of storedVersion) []string {
	if !of.HasUntracked {
		return nil
	}
	return of.missingFrom(slices.DeleteFunc(slices.Clone(all), func(v storedVersion) bool { return v.HasUntracked })...)
}

// missingFrom lists the addresses of the version's objects that none of the others has.
func (v storedVersion) missingFrom(others ...storedVersion) []string {
	known := map[grain.Object]bool{}
	for _, other := range others {
		for _, object := range other.objects {
			known[object] = true
		}
	}
	var addresses []string
	for _, object := range v.objects {
		if !known[object] {
			addresses = append(addresses, object.Address)
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// drops lists what the current state knows and a version does not.
func (all storedVersions) drops(v storedVersion) []string {
	current := all.current()
	if current.state.Encrypted && current.RunID == v.RunID && current.Lineage == v.Lineage && current.Serial <= v.Serial {
		// An encrypted state cannot be compared, but the same run wrote both and v is the later.
		return nil
	}
	return current.missingFrom(v)
}

// isRepeated reports whether a closed run's upload adds nothing, because the server has that state or a later one from
// the same run.
func (k Keeper) isRepeated(state grain.State, data []byte) (bool, error) {
	stored, err := k.Tx.States(k.Run.InstanceID)
	for _, v := range stored {
		if v.Lineage == state.Lineage && v.Serial > state.Serial && v.RunID == k.Run.ID {
			return true, nil
		} else if v.Lineage != state.Lineage || v.Serial != state.Serial {
			continue
		}
		if same, err := k.Tx.StateData(k.Run.InstanceID, v.Version); err != nil || bytes.Equal(same, data) {
			return true, err
		}
	}
	return false, err
}

// warnOfRecoveryVersion warns of the recovery version that was just stored. A superseded one is a late copy of a state
// that its run has since replaced, so it has no untracked resources.
func (k Keeper) warnOfRecoveryVersion(why error, superseded bool) error {
	stored, err := k.Tx.States(k.Run.InstanceID)
	if err != nil {
		return err
	}
	number := stored[len(stored)-1].Version
	err = k.warn(fmt.Sprintf("a state was kept as a recovery version only (version %d): %v", number, why))
	if err != nil || superseded {
		return err
	} else if err := k.Tx.SetHasUntracked(k.Run.InstanceID, number, true); err != nil {
		return err
	}
	return k.updateUntracked()
}

// updateUntracked recomputes the instance's accounting, and its warnings about untracked resources.
func (k Keeper) updateUntracked() error {
	id := k.Run.InstanceID
	all, versionsErr := readVersions(k.Tx, id)
	unreported, unreportedErr := k.Tx.UnreportedApplies(id)
	warnings, err := k.Tx.Warnings(id)
	if err := errors.Join(versionsErr, unreportedErr, err); err != nil {
		return err
	}
	var current []string
	for _, v := range all {
		if untracked := all.untracked(v); len(untracked) > 0 {
			masked, err := k.maskAddresses(v.state, untracked)
			if err != nil {
				return err
			}
			current = append(current, fmt.Sprintf("%s%d of its state knows %s, which teardown would miss; see `torq env state --list`",
				untrackedWarning, v.Version, shortlist.First(maxAddressesShown, masked)))
		} else if v.HasUntracked {
			if err := k.Tx.SetHasUntracked(id, v.Version, false); err != nil {
				return err
			}
		}
	}
	accounting := lifecycle.Accounted
	if len(current) > 0 {
		accounting = lifecycle.Untracked
	} else if slices.ContainsFunc(unreported, func(run store.Run) bool { return run.Closed }) {
		accounting = lifecycle.StateMissing
	}
	k.Env.State.SetAccounting(k.Instance, accounting)
	warnings = slices.DeleteFunc(warnings, func(text string) bool {
		return strings.HasPrefix(text, untrackedWarning) && !slices.Contains(current, text)
	})
	if err := k.Tx.SetWarnings(id, warnings); err != nil {
		return err
	}
	return k.AddWarnings(current)
}

// FinishLate takes the result of a run that was given up on. The result changes no status, but shows that the run's
// last state has arrived.
func (k Keeper) FinishLate(result grain.Result) error {
	unreported, unreportedErr := k.Tx.UnreportedApplies(k.Run.InstanceID)
	backend, err := k.Tx.Backend(k.Run.InstanceID)
	if err := errors.Join(unreportedErr, err); err != nil {
		return err
	}
	// An agent that restarted after a crash still has a managed state's last version, but no copy of a remote one.
	whole := result.StateComplete || result.Outcome == grain.Interrupted && backend.Type == grain.ManagedBackend
	awaited := slices.ContainsFunc(unreported, func(run store.Run) bool { return run.ID == k.Run.ID })
	if !whole || !awaited || result.Killed || !k.Instance.Traits.Has(grain.TerraformState) {
		return nil
	} else if err := k.Tx.SetReportedLate(k.Run); err != nil {
		return err
	} else if err := k.warn("the agent of a run that was given up on has delivered its last state"); err != nil {
		return err
	}
	return k.updateUntracked()
}

// CheckNoneUntracked refuses an apply that would create again what restoring a recovery version could take over. A
// remote state needs no such check, since the lost apply wrote to it directly.
func (k Keeper) CheckNoneUntracked() error {
	if k.Instance.Accounting != lifecycle.Untracked || !k.Instance.Owned || k.Instance.Run.Applying || k.Run.Action == grain.Destroy {
		return nil
	}
	all, versionsErr := readVersions(k.Tx, k.Run.InstanceID)
	backend, err := k.Tx.Backend(k.Run.InstanceID)
	if err := errors.Join(versionsErr, err); err != nil || backend.Type != grain.ManagedBackend {
		return err
	}
	for _, v := range slices.Backward(all) {
		if v.HasUntracked && len(all.drops(v)) == 0 {
			return grain.Refuse("not applied: recovery version %d of the grain's state knows resources that this would make again. "+
				"Take them over with `torq env state --restore %[1]d`, and retry", v.Version)
		}
	}
	return nil
}

// UnreportedApplyWarnings warns of the resources that the instance's unreported applies were to create, and that are in
// no state.
func UnreportedApplyWarnings(tx *store.Tx, instanceID string, in *lifecycle.Instance) ([]string, error) {
	if !in.Traits.Has(grain.TerraformState) || in.Status != lifecycle.GrainLost && in.Accounting == lifecycle.Accounted {
		return nil, nil
	}
	unreported, unreportedErr := tx.UnreportedApplies(instanceID)
	stored, err := tx.States(instanceID)
	if err := errors.Join(unreportedErr, err); err != nil {
		return nil, err
	}
	var addresses []string
	for _, run := range unreported {
		if !run.Closed && in.Status != lifecycle.GrainLost {
			continue
		}
		changes, changesErr := tx.PlannedChanges(run)
		recorded, err := lastResources(tx, run, stored)
		if err := errors.Join(changesErr, err); err != nil {
			return nil, err
		}
		for _, change := range changes {
			if _, known := slices.BinarySearch(recorded, change.Address); change.Action == "replace" || change.Action == "create" && !known {
				addresses = append(addresses, change.Address)
			}
		}
	}
	if len(addresses) == 0 {
		return nil, nil
	}
	list := shortlist.First(maxAddressesShown, slices.Compact(slices.Sorted(slices.Values(addresses))))
	return []string{"an apply that has not reported was to create " + list + ", which may exist without being in the state"}, nil
}

// lastResources are those of the last state that a run uploaded.
func lastResources(tx *store.Tx, run store.Run, stored []store.StoredState) ([]string, error) {
	for _, v := range slices.Backward(stored) {
		if v.RunID == run.ID {
			data, dataErr := tx.StateData(run.InstanceID, v.Version)
			state, err := grain.ReadState(data)
			return state.Resources, errors.Join(dataErr, err)
		}
	}
	return nil, nil
}

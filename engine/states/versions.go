package states

import (
	"cmp"
	"slices"
	"time"

	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/grain/shortlist"
	"github.com/torq-env/torq/store"
)

// Version describes one of a grain's stored states.
type Version struct {
	Version int
	At      time.Time
	Lineage string
	Serial  int64
	// Current is true of the one that runs are given, and Recovery of those that no run is given.
	Current, Recovery bool
	Resources         int
	// UntrackedResources are the addresses of what only recovery versions know.
	UntrackedResources []string
}

// Versions lists an instance's states, oldest first.
func Versions(ev event.Event, in *lifecycle.Instance) ([]Version, error) {
	id := ev.Env.InstanceID(in.Name)
	all, err := listVersions(ev.Tx, id)
	list, current := make([]Version, len(all)), all.current().Version
	for i, v := range all {
		resources, err := ev.Tx.CountResources(id, v.StoredState)
		if err != nil {
			return nil, err
		}
		list[i] = Version{
			Version: v.Version, At: v.At, Lineage: v.Lineage, Serial: v.Serial,
			Current: v.Version == current, Recovery: v.Recovery, Resources: resources,
		}
		if v.HasUntracked {
			run, err := ev.Tx.Run(v.RunID)
			if err != nil {
				return nil, err
			} else if list[i].UntrackedResources, err = (Keeper{ev, run, in}).maskAddresses(v.state, all.untracked(v)); err != nil {
				return nil, err
			}
		}
	}
	return list, err
}

// listVersions is readVersions, but reads the states' content only if some version has untracked resources.
func listVersions(tx *store.Tx, instanceID string) (storedVersions, error) {
	stored, err := tx.States(instanceID)
	listed := make(storedVersions, len(stored))
	for i, one := range stored {
		listed[i].StoredState = one
		if one.HasUntracked {
			return readVersions(tx, instanceID)
		}
	}
	return listed, err
}

// Restore makes a version the instance's current state. It refuses if that would lose a resource, or bring back one
// that was destroyed or removed.
func Restore(ev event.Event, in *lifecycle.Instance, number int) error {
	id := ev.Env.InstanceID(in.Name)
	all, err := readVersions(ev.Tx, id)
	at := slices.IndexFunc(all, func(v storedVersion) bool { return v.Version == number })
	if err != nil {
		return err
	} else if at < 0 {
		return NoSuchVersion(in.Name, number)
	}
	v, destroyed := all[at], in.Status == lifecycle.GrainDestroyed
	run, runErr := ev.Tx.Run(v.RunID)
	backend, err := ev.Tx.Backend(id)
	if err := cmp.Or(runErr, err); err != nil {
		return err
	} else if err := ev.Env.State.Restore(in); err != nil {
		return err
	}
	if v.Version == all.current().Version {
		if backend.Type == grain.ManagedBackend || destroyed {
			return grain.Refuse("version %d is the current state already", v.Version)
		}
		return nil
	}
	k := Keeper{ev, run, in}
	if err := k.checkRestore(all, v, destroyed); err != nil {
		return err
	} else if err := k.reclaim(backend, all.current(), v); err != nil {
		return err
	}
	data, err := k.Tx.StateData(id, v.Version)
	if err != nil {
		return err
	} else if err := k.Tx.RestoreState(id, v.StoredState, data, k.Now); err != nil {
		return err
	}
	return k.useState(v.state, data)
}

func (k Keeper) checkRestore(all storedVersions, v storedVersion, destroyed bool) error {
	current := all.current()
	if dropped := all.drops(v); len(dropped) > 0 && !destroyed {
		masked, err := k.maskAddresses(current.state, dropped)
		if err != nil {
			return err
		}
		return grain.Refuse("version %d does not know %s of the current state, which would then never be destroyed. "+
			"End the environment first: it stops at end_failed while a recovery version knows more, which can then be restored",
			v.Version, shortlist.First(maxAddressesShown, masked))
	}
	if !v.HasUntracked && (destroyed || len(v.missingFrom(current)) > 0) {
		// Resources with those names may be somebody else's by now.
		return grain.Refuse("all that version %d would add has since been destroyed, or taken out of the state", v.Version)
	}
	return nil
}

// reclaim claims the remote state and the provisioner-id again, since a destroyed grain has released them.
func (k Keeper) reclaim(backend grain.Backend, current, v storedVersion) error {
	if err := k.checkHolder(grain.StateClaim{Backend: backend, Lineage: v.Lineage}); err != nil {
		return err
	} else if err := k.Tx.ClaimState(k.Run.InstanceID, backend, v.Lineage); err != nil {
		return err
	}
	use, err := provisionerIDUseOf(k.Tx, k.Run)
	if err != nil || use.Name == "" {
		return err
	}
	left, err := k.Tx.NamedState(use.StateName)
	if err != nil {
		return err
	} else if left.InUse && (left.Lineage != current.Lineage || left.Serial != current.Serial) && (left.Lineage != v.Lineage || current.Version > 0) {
		return grain.Refuse("the provisioner-id %s has resources of another environment, which this would replace; print it with --version", use.Name)
	}
	return use.hold(k.Tx)
}

func NoSuchVersion(name string, number int) error {
	return fault.New(fault.ErrNotFound, "the state of %s has no version %d; `torq env state --list` shows those there are", name, number)
}

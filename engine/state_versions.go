package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// StateVersion describes one of a grain's stored states.
type StateVersion struct {
	Version int
	At      time.Time
	Lineage string
	Serial  int64
	// Current is true of the one that runs are given, and Recovery of those that no run is given.
	Current, Recovery bool
	Resources         int
	// Strays are the addresses of what only recovery versions know.
	Strays []string
}

// StateVersions lists a grain's states, oldest first.
func (e *Engine) StateVersions(ctx context.Context, caller Caller, ref, name string) (list []StateVersion, err error) {
	err = e.withEnvironment(ctx, e.store.Read, caller, ref, func(ev event) error {
		in, err := findStateful(ev.env, name)
		if err != nil {
			return err
		}
		id := ev.env.InstanceID(name)
		all, err := listVersions(ev.tx, id)
		list = make([]StateVersion, len(all))
		current := all.current().Version
		for i, v := range all {
			resources, err := ev.tx.CountResources(id, v.StoredState)
			if err != nil {
				return err
			}
			list[i] = StateVersion{
				Version: v.Version, At: v.At, Lineage: v.Lineage, Serial: v.Serial,
				Current: v.Version == current, Recovery: v.Recovery, Resources: resources,
			}
			if v.Strays {
				run, err := ev.tx.Run(v.RunID)
				if err != nil {
					return err
				} else if list[i].Strays, err = (report{ev, run, in}).maskAddresses(v.state, all.strays(v)); err != nil {
					return err
				}
			}
		}
		return err
	})
	return list, err
}

// listVersions reads the states themselves only if there are strays to name.
func listVersions(tx *store.Tx, instanceID string) (versions, error) {
	stored, err := tx.States(instanceID)
	listed := make(versions, len(stored))
	for i, one := range stored {
		if listed[i].StoredState = one; one.Strays {
			return readVersions(tx, instanceID)
		}
	}
	return listed, err
}

// State returns the last state that torq has of a grain, secrets and all. The history records who read it.
func (e *Engine) State(ctx context.Context, caller Caller, ref, name string) ([]byte, error) {
	return e.revealState(ctx, caller, ref, name, "its state", func(tx *store.Tx, id string) ([]byte, error) {
		state, err := currentState(tx, id)
		if state != nil || err != nil {
			return state, err
		} else if others, err := tx.States(id); err != nil || len(others) > 0 {
			return nil, errors.Join(err, failure(ErrNotFound, "%s has no state but recovery versions; `torq env state --list` shows them", name))
		}
		return nil, failure(ErrNotFound, "%s has no state: it has not applied anything", name)
	})
}

// StateAt is State for any version, recovery versions too.
func (e *Engine) StateAt(ctx context.Context, caller Caller, ref, name string, number int) ([]byte, error) {
	return e.revealState(ctx, caller, ref, name, fmt.Sprintf("version %d of its state", number), func(tx *store.Tx, id string) ([]byte, error) {
		stored, err := tx.States(id)
		if err != nil {
			return nil, err
		} else if !slices.ContainsFunc(stored, func(v store.StoredState) bool { return v.Version == number }) {
			return nil, noSuchVersion(name, number)
		}
		return tx.StateData(id, number)
	})
}

func (e *Engine) revealState(ctx context.Context, caller Caller, ref, name, what string,
	read func(tx *store.Tx, instanceID string) ([]byte, error),
) (state []byte, err error) {
	if err := caller.needTo("reading a state", Developer); err != nil {
		return nil, err
	}
	err = e.withEnvironment(ctx, e.store.Write, caller, ref, func(ev event) error {
		if _, err := findStateful(ev.env, name); err != nil {
			return err
		} else if state, err = read(ev.tx, ev.env.InstanceID(name)); err != nil {
			return err
		}
		return ev.record(caller.Name, "revealed", name, what)
	})
	return state, err
}

// RestoreState makes a version the grain's current state, if no resource is lost by that, and none
// comes back that torq has let go of. The next run pushes it to a remote backend that is empty or behind.
func (e *Engine) RestoreState(ctx context.Context, caller Caller, ref, name string, number int) (Environment, error) {
	if err := caller.needTo("restoring a state", Developer); err != nil {
		return Environment{}, err
	}
	return e.manage(ctx, caller, ref, nil, func(ev event) error {
		in, err := findStateful(ev.env, name)
		if err != nil {
			return err
		}
		all, err := readVersions(ev.tx, ev.env.InstanceID(name))
		at := slices.IndexFunc(all, func(v version) bool { return v.Version == number })
		if err != nil {
			return err
		} else if at < 0 {
			return noSuchVersion(name, number)
		}
		run, err := ev.tx.Run(all[at].RunID)
		if err != nil {
			return err
		} else if err := (report{ev, run, in}).restore(all, all[at]); err != nil {
			return err
		}
		return ev.record(caller.Name, "restored", name, fmt.Sprintf("version %d of its state", number))
	})
}

// restore makes a version the current state. r must be about the run that wrote that version.
func (r report) restore(all versions, v version) error {
	id, destroyed := r.run.InstanceID, r.in.Status == lifecycle.GrainDestroyed
	backend, err := r.tx.Backend(id)
	if err != nil {
		return err
	} else if err := r.env.State.Restore(r.in); err != nil {
		return err
	}
	if v.Version == all.current().Version {
		if backend.Type == grain.ManagedBackend || destroyed {
			return grain.Refuse("version %d is the current state already", v.Version)
		}
		return nil
	}
	if err := r.checkRestore(all, v, destroyed); err != nil {
		return err
	} else if err := r.reclaim(backend, all.current(), v); err != nil {
		return err
	}
	data, err := r.tx.StateData(id, v.Version)
	if err != nil {
		return err
	} else if err := r.tx.RestoreState(id, v.StoredState, data, r.now); err != nil {
		return err
	}
	return r.useState(v.state, data)
}

func (r report) checkRestore(all versions, v version, destroyed bool) error {
	current := all.current()
	if dropped := all.drops(v); len(dropped) > 0 && !destroyed {
		masked, err := r.maskAddresses(current.state, dropped)
		if err != nil {
			return err
		}
		return grain.Refuse("version %d does not know %s of the current state, which would then never be destroyed. "+
			"End the environment first: it stops at end_failed while a recovery version knows more, which can then be restored",
			v.Version, someOf(masked))
	}
	if !v.Strays && (destroyed || len(v.beyond(current)) > 0) {
		// Whatever has those names by now may be somebody else's.
		return grain.Refuse("all that version %d would add has since been destroyed, or taken out of the state", v.Version)
	}
	return nil
}

// reclaim takes again the remote state and the provisioner-id, which a destroyed grain may have given up.
func (r report) reclaim(backend grain.Backend, current, v version) error {
	if err := r.checkHolder(grain.StateClaim{Backend: backend, Lineage: v.Lineage}); err != nil {
		return err
	} else if err := r.tx.ClaimState(r.run.InstanceID, backend, v.Lineage); err != nil {
		return err
	}
	use, err := provisionerIDUseOf(r.tx, r.run)
	if err != nil || use.Name == "" {
		return err
	}
	left, err := r.tx.NamedState(use.StateName)
	if err != nil {
		return err
	} else if left.InUse && (left.Lineage != current.Lineage || left.Serial != current.Serial) && (left.Lineage != v.Lineage || current.Version > 0) {
		return grain.Refuse("the provisioner-id %s has resources of another environment, which this would replace; print it with --version", use.Name)
	}
	return use.hold(r.tx)
}

func findStateful(env *store.Environment, name string) (*lifecycle.Instance, error) {
	in, err := findInstance(env, name)
	if err == nil && in.Scripted {
		err = failure(ErrNotFound, "%s is a shell or provision grain, which has no state", name)
	}
	return in, err
}

func noSuchVersion(name string, number int) error {
	return failure(ErrNotFound, "the state of %s has no version %d; `torq env state --list` shows those there are", name, number)
}

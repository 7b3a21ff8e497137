package envs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/states"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// StateVersions lists a grain's states, oldest first.
func (s *Service) StateVersions(ctx context.Context, caller access.Caller, ref, name string) ([]states.Version, error) {
	return View(ctx, s.DB, caller, ref, func(ev event.Event) ([]states.Version, error) {
		in, err := findStateful(ev.Env, name)
		if err != nil {
			return nil, err
		}
		return states.Versions(ev, in)
	})
}

// State returns the last state that torq has of a grain, secrets and all. The history records who read it.
func (s *Service) State(ctx context.Context, caller access.Caller, ref, name string) ([]byte, error) {
	return s.revealState(ctx, caller, ref, name, "its state", func(tx *store.Tx, id string) ([]byte, error) {
		state, err := states.Current(tx, id)
		if state != nil || err != nil {
			return state, err
		} else if others, err := tx.States(id); err != nil || len(others) > 0 {
			return nil, errors.Join(err, fault.New(fault.ErrNotFound,
				"%s has no state but recovery versions; `torq env state --list` shows them", name))
		}
		return nil, fault.New(fault.ErrNotFound, "%s has no state: it has not applied anything", name)
	})
}

// StateAt is State for any version, recovery versions too.
func (s *Service) StateAt(ctx context.Context, caller access.Caller, ref, name string, number int) ([]byte, error) {
	return s.revealState(ctx, caller, ref, name, fmt.Sprintf("version %d of its state", number), func(tx *store.Tx, id string) ([]byte, error) {
		stored, err := tx.States(id)
		if err != nil {
			return nil, err
		} else if !slices.ContainsFunc(stored, func(v store.StoredState) bool { return v.Version == number }) {
			return nil, states.NoSuchVersion(name, number)
		}
		return tx.StateData(id, number)
	})
}

func (s *Service) revealState(ctx context.Context, caller access.Caller, ref, name, what string,
	read func(tx *store.Tx, instanceID string) ([]byte, error),
) ([]byte, error) {
	if err := caller.NeedTo("reading a state", access.Developer); err != nil {
		return nil, err
	}
	return access.InTx(ctx, s.DB.Write, withEvent(s.DB, caller, ref, func(ev event.Event) ([]byte, error) {
		if _, err := findStateful(ev.Env, name); err != nil {
			return nil, err
		}
		state, err := read(ev.Tx, ev.Env.InstanceID(name))
		if err != nil {
			return nil, err
		}
		return state, ev.Record(caller.Name, "revealed", name, what)
	}))
}

// RestoreState makes a version the grain's current state. It refuses if that would lose a resource, or bring back one
// that was destroyed or removed. The next run pushes the state to a remote backend that is empty or behind.
func (s *Service) RestoreState(ctx context.Context, caller access.Caller, ref, name string, number int) (Environment, error) {
	if err := caller.NeedTo("restoring a state", access.Developer); err != nil {
		return Environment{}, err
	}
	return s.Manage(ctx, caller, ref, nil, func(ev event.Event) error {
		in, err := findStateful(ev.Env, name)
		if err != nil {
			return err
		} else if err := states.Restore(ev, in, number); err != nil {
			return err
		}
		return ev.Record(caller.Name, "restored", name, fmt.Sprintf("version %d of its state", number))
	})
}

func findStateful(env *store.Environment, name string) (*lifecycle.Instance, error) {
	in, err := event.FindInstance(env, name)
	if err == nil && !in.Traits.Has(grain.TerraformState|grain.KeepsLedger) {
		err = fault.New(fault.ErrNotFound, "%s is a %s grain, which has no state", name, in.Kind)
	}
	return in, err
}

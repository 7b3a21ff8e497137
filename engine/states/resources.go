package states

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// Many providers' creates succeed on a resource that exists already. So the server records the global id of each
// resource in every state that it has seen, and whoever held an id first owns it. A grain that creates another's
// resource fails, and removes it from its own state.

// ClaimResources records what a state holds. For the run's own state, it returns the resources that were somebody
// else's first.
func (k Keeper) ClaimResources(claim grain.ResourceClaim) (grain.Holders, error) {
	switch {
	case claim.Foreign:
		return nil, k.recordForeign(claim)
	case k.Run.Action.Inspects():
		others, err := k.Tx.HeldResources(k.Run.InstanceID)
		maps.DeleteFunc(others, func(_, holder string) bool { return holder == "" })
		return others, err
	}
	return holdResources(k.Tx, k.Run, claim.Lineage, claim.IDs)
}

// recordForeign records the resources of a state that the run only read. It skips the state of a live environment,
// whose resources are tracked already and are released when it ends.
func (k Keeper) recordForeign(claim grain.ResourceClaim) error {
	if _, err := k.Tx.OtherHolder("", claim.Backend, claim.Lineage); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return k.Tx.SetForeignResources(store.ForeignState{Space: k.Env.Space, Holder: claim.Backend.String()}, claim)
}

// holdResources makes these the resources of the run's instance, and returns those that were somebody else's first.
func holdResources(tx *store.Tx, run store.Run, lineage string, ids []string) (grain.Holders, error) {
	held, err := tx.HeldResources(run.InstanceID)
	if err != nil || len(held)+len(ids) == 0 {
		return nil, err
	}
	configuration, err := tx.Configuration(run.ConfigurationID)
	if err != nil {
		return nil, err
	}
	others, own := grain.Holders{}, []string{}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		holder, known := held[id]
		delete(held, id)
		if !known {
			if holder, err = holdResource(tx, run, configuration.Spec, lineage, id); err != nil {
				return nil, err
			}
		}
		if holder != "" {
			others[id] = holder
		} else {
			own = append(own, id)
		}
	}
	for id := range held {
		if err := tx.ReleaseResource(run.InstanceID, id); err != nil {
			return nil, err
		}
	}
	return others, recordOutlivingResources(tx, run, configuration.Spec, grain.ResourceClaim{Lineage: lineage, IDs: own})
}

// holdResource records that the instance holds a resource, and returns who held it first, or "". With `state: adopt`,
// the grain is taken to be the first.
func holdResource(tx *store.Tx, run store.Run, spec grain.Spec, lineage, id string) (holder string, err error) {
	if spec.State == grain.StateAdopt {
		err = tx.ForgetForeignResource(run.Space, id)
	} else {
		holder, err = firstHolder(tx, run.Space, lineage, id)
	}
	if err != nil {
		return "", err
	}
	return holder, tx.HoldResource(run.InstanceID, id, holder)
}

func firstHolder(tx *store.Tx, space, lineage, id string) (string, error) {
	if live, err := tx.ResourceHolder(id); !errors.Is(err, store.ErrNotFound) {
		return describeHolder(live, space), err
	}
	switch foreign, err := tx.ForeignHolder(id, lineage); {
	case errors.Is(err, store.ErrNotFound):
		return "", nil
	case foreign.Space != space:
		return "a state that another space has read", err
	default:
		return foreign.Holder, err
	}
}

// recordOutlivingResources records the resources of a state that outlives its environment as foreign, so they stay
// protected after the end.
func recordOutlivingResources(tx *store.Tx, run store.Run, spec grain.Spec, own grain.ResourceClaim) (err error) {
	if spec.ProvisionerID == "" && spec.State != grain.StateAdopt {
		return nil
	} else if own.Backend, err = tx.Backend(run.InstanceID); err != nil {
		return err
	}
	holder := own.Backend.String()
	if spec.ProvisionerID != "" {
		holder = "the provisioner-id " + spec.ProvisionerID
	}
	return tx.SetForeignResources(store.ForeignState{Space: run.Space, Holder: holder}, own)
}

// HoldUnreadResources indexes the resources of states that an older torq stored.
func HoldUnreadResources(ctx context.Context, records *store.Store) error {
	for {
		err := records.Write(ctx, func(tx *store.Tx) error {
			run, err := tx.TakeUnindexedState()
			if err != nil {
				return err
			}
			data, err := Current(tx, run.InstanceID)
			if err != nil {
				return err
			}
			state, err := grain.ReadState(data)
			if err == nil {
				_, err = holdResources(tx, run, state.Lineage, state.GlobalIDs())
			}
			return err
		})
		if errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

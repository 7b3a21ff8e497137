package states

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/engine/render"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// ForRun returns the stored state of a run's grain, or else that of its provisioner-id, or nil.
func ForRun(tx *store.Tx, run store.Run) ([]byte, error) {
	if state, err := Current(tx, run.InstanceID); state != nil || err != nil {
		return state, err
	}
	use, err := provisionerIDUseOf(tx, run)
	if err != nil || use.Name == "" {
		return nil, err
	} else if err := use.checkFree(tx); err != nil {
		return nil, err
	}
	return tx.NamedStateData(use.StateName)
}

func Current(tx *store.Tx, instanceID string) ([]byte, error) {
	current, err := tx.CurrentState(instanceID)
	if err != nil || current.Version == 0 {
		return nil, err
	}
	return tx.StateData(instanceID, current.Version)
}

// Upload keeps a state that the run wrote. One that does not follow from the current state, or comes from a run that
// was given up on, is kept as a recovery version only: the transaction then commits, and the agent gets the refusal.
// A state from a run that only inspects is dropped.
func (k Keeper) Upload(state grain.State, data []byte) (refusal, err error) {
	current, err := k.Tx.CurrentState(k.Run.InstanceID)
	if err != nil || k.Run.Action.Inspects() {
		return nil, err
	}
	switch {
	case k.Run.Closed:
		if repeated, err := k.isRepeated(state, data); err != nil || repeated {
			return nil, cmp.Or(err, grain.ErrLeaseGone)
		}
		refusal = grain.ErrLeaseGone
	case len(data) > grain.MaxFileSize:
		refusal = grain.Refuse("the state is over the limit of %d MiB, and is kept as a recovery version only", grain.MaxFileSize>>20)
	case current.Version > 0 && (state.Lineage != current.Lineage || state.Serial < current.Serial):
		refusal = grain.Refuse("the run left a state (lineage %s, serial %d) that does not follow from the stored one "+
			"(lineage %s, serial %d); it is kept as a recovery version only", state.Lineage, state.Serial, current.Lineage, current.Serial)
	case current.Version > 0 && state.Serial == current.Serial && !state.Encrypted:
		// Every run uploads the state that it began with. An encrypted one is stored again even so: only the run that
		// a version came from says whether a later one may be restored over it.
		if stored, err := k.Tx.StateData(k.Run.InstanceID, current.Version); err != nil {
			return nil, err
		} else if bytes.Equal(stored, data) {
			return nil, k.useState(state, data)
		}
	}
	if err := k.Tx.AddState(k.Run, state, data, refusal != nil, k.Now); err != nil {
		return nil, err
	} else if refusal != nil {
		superseded := !k.Run.Closed && state.Lineage == current.Lineage && state.Serial < current.Serial
		return refusal, k.warnOfRecoveryVersion(refusal, superseded)
	}
	return nil, k.useState(state, data)
}

// useState records all that follows from a new current state.
func (k Keeper) useState(state grain.State, data []byte) error {
	addresses, err := k.maskAddresses(state, state.Resources)
	if err != nil {
		return err
	}
	if k.Instance.Owned && !state.Encrypted {
		if _, err := holdResources(k.Tx, k.Run, state.Lineage, state.GlobalIDs()); err != nil {
			return err
		}
	}
	id := k.Run.InstanceID
	err = errors.Join(k.Tx.SetClaimedLineage(id, state.Lineage), k.Tx.SetResources(id, addresses), saveNamedState(k.Tx, k.Run, state, data))
	if err != nil || k.Instance.Accounting != lifecycle.Untracked {
		return err
	}
	return k.updateUntracked()
}

// maskAddresses is for the addresses of a state, since a secret may have become an instance's key.
func (k Keeper) maskAddresses(state grain.State, addresses []string) ([]string, error) {
	snap, err := render.ReadEnv(k.Tx, k.Env.ID)
	if err != nil {
		return nil, err
	}
	configuration, err := k.Tx.Configuration(k.Run.ConfigurationID)
	if err != nil {
		return nil, err
	}
	record, err := k.Tx.Applies(k.Run.InstanceID)
	if err != nil {
		return nil, err
	}
	secrets := values.NewMask(slices.Concat(snap.Secrets(), configuration.Spec.Secrets(), values.Secrets(values.FromOutputs(state.Outputs))))
	secrets.Add(record.Secrets...)
	masked := make([]string, len(addresses))
	for i, address := range addresses {
		masked[i] = secrets.Hide(address)
	}
	return masked, nil
}

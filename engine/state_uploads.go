package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// State returns the grain's stored state, or else that of its provisioner-id, or nil.
func (s *AgentSession) State(ctx context.Context, token string) (state []byte, err error) {
	err = s.read(ctx, token, func(tx *store.Tx, run store.Run) (err error) {
		if state, err = currentState(tx, run.InstanceID); state != nil || err != nil {
			return err
		}
		use, err := provisionerIDUseOf(tx, run)
		if err != nil || use.Name == "" {
			return err
		} else if err := use.checkFree(tx); err != nil {
			return err
		}
		state, err = tx.NamedStateData(use.StateName)
		return err
	})
	return state, err
}

func currentState(tx *store.Tx, instanceID string) ([]byte, error) {
	current, err := tx.CurrentState(instanceID)
	if err != nil || current.Version == 0 {
		return nil, err
	}
	return tx.StateData(instanceID, current.Version)
}

// PutState keeps a state that the run wrote. One that does not follow from the current state, or
// comes from a run that was given up on, is kept as a recovery version only, and refused. One from a
// run that only inspects is dropped.
func (s *AgentSession) PutState(ctx context.Context, token string, data []byte) error {
	state, err := grain.ReadState(data)
	if err != nil {
		return grain.Refuse("the upload is %v", err)
	}
	var refusal error
	err = s.reportEvenLate(ctx, token, func(r report) error {
		refusal = nil
		current, err := r.tx.CurrentState(r.run.InstanceID)
		if err != nil || r.run.Action.Inspects() {
			return err
		}
		switch {
		case r.run.Closed:
			if repeated, err := r.isRepeated(state, data); err != nil || repeated {
				return cmp.Or(err, grain.ErrLeaseGone)
			}
			refusal = grain.ErrLeaseGone
		case len(data) > grain.MaxFileSize:
			refusal = grain.Refuse("the state is over the limit of %d MiB, and is kept as a recovery version only", grain.MaxFileSize>>20)
		case current.Version > 0 && (state.Lineage != current.Lineage || state.Serial < current.Serial):
			refusal = grain.Refuse("the run left a state (lineage %s, serial %d) that does not follow from the stored one "+
				"(lineage %s, serial %d); it is kept as a recovery version only", state.Lineage, state.Serial, current.Lineage, current.Serial)
		}
		// Every run uploads the state that it began with. An encrypted one is stored again even so:
		// only the run that a version came from says whether a later one may be restored over it.
		if refusal == nil && current.Version > 0 && state.Serial == current.Serial && !state.Encrypted {
			if stored, err := r.tx.StateData(r.run.InstanceID, current.Version); err != nil {
				return err
			} else if bytes.Equal(stored, data) {
				return r.useState(state, data)
			}
		}
		if err := r.tx.AddState(r.run, state, data, refusal != nil, r.now); err != nil {
			return err
		} else if refusal != nil {
			superseded := !r.run.Closed && state.Lineage == current.Lineage && state.Serial < current.Serial
			return r.noteRecoveryVersion(refusal, superseded)
		}
		return r.useState(state, data)
	})
	return cmp.Or(err, refusal)
}

// useState records all that follows from a new current state.
func (r report) useState(state grain.State, data []byte) error {
	addresses, err := r.maskAddresses(state, state.Resources)
	if err != nil {
		return err
	}
	if r.in.Owned && !state.Encrypted {
		if _, err := holdResources(r.tx, r.run, state.Lineage, state.GlobalIDs()); err != nil {
			return err
		}
	}
	id := r.run.InstanceID
	err = errors.Join(r.tx.SetClaimedLineage(id, state.Lineage), r.tx.SetResources(id, addresses), keepNamed(r.tx, r.run, state, data))
	if err != nil || !r.in.Strays {
		return err
	}
	return r.updateStrays()
}

// maskAddresses is for the addresses of a state, since a secret may have become an instance's key.
func (r report) maskAddresses(state grain.State, addresses []string) ([]string, error) {
	f, err := readFacts(r.tx, r.env.ID)
	if err != nil {
		return nil, err
	}
	configuration, err := r.tx.Configuration(r.run.ConfigurationID)
	if err != nil {
		return nil, err
	}
	record, err := r.tx.Applies(r.run.InstanceID)
	if err != nil {
		return nil, err
	}
	secrets := newMask(slices.Concat(f.secrets(), configuration.Spec.Secrets(), sensitiveValues(outputValues(state.Outputs))))
	secrets.Add(record.Secrets...)
	masked := make([]string, len(addresses))
	for i, address := range addresses {
		masked[i] = secrets.Hide(address)
	}
	return masked, nil
}

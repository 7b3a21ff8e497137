package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// ClaimState lets the run use the state that it found, unless that is, or may be, somebody else's.
// A run that only inspects is checked like any other, but claims nothing.
func (s *AgentSession) ClaimState(ctx context.Context, token string, claim grain.StateClaim) error {
	return s.report(ctx, token, func(r report) error {
		if err := r.claimName(); err != nil {
			return err
		}
		check := r.checkNewState
		if r.in.Owned {
			check = r.checkSameState
		}
		if err := check(claim); err != nil || r.run.Action.Inspects() {
			return err
		}
		if r.in.Restoring = false; r.in.Owned && claim.Lineage == "" {
			// The claim that stands may know the lineage.
			return r.tx.SetHasState(r.run)
		}
		return errors.Join(r.tx.ClaimState(r.run.InstanceID, claim.Backend, claim.Lineage), r.tx.SetHasState(r.run))
	})
}

func (r report) claimName() error {
	use, err := provisionerIDUseOf(r.tx, r.run)
	switch {
	case err != nil || use.Name == "":
		return err
	case r.run.Action.Inspects():
		return use.checkFree(r.tx)
	}
	return use.hold(r.tx)
}

func (r report) checkHolder(claim grain.StateClaim) error {
	holder, err := r.tx.OtherHolder(r.run.InstanceID, claim.Backend, claim.Lineage)
	if errors.Is(err, store.ErrNotFound) || claim.Backend.Type == grain.ManagedBackend {
		return nil
	} else if err != nil {
		return err
	}
	who := fmt.Sprintf("the grain %s of the environment %s", holder.Grain, holder.Environment)
	if holder.Space != r.env.Space {
		who = "an environment of another space"
	}
	return grain.Refuse("%s is held by %s. End that, give each environment its own state key, or set `state: managed`",
		claim.Backend, who)
}

// checkNewState is for a grain that has not applied yet.
func (r report) checkNewState(claim grain.StateClaim) error {
	if err := r.checkHolder(claim); err != nil {
		return err
	}
	configuration, err := r.tx.Configuration(r.run.ConfigurationID)
	use, useErr := provisionerIDUseOf(r.tx, r.run)
	if err := errors.Join(err, useErr); err != nil {
		return err
	}
	adopts, inherits := configuration.Spec.State == grain.StateAdopt, false
	if use.Name != "" {
		inherits, err = use.checkTakeover(r.tx, claim, adopts)
	}
	if err != nil || claim.Resources == 0 || adopts || inherits {
		return err
	}
	return grain.Refuse("%s already has resources (%d), which torq did not create and would destroy at teardown. "+
		"Set `state: managed` to give this environment a state of its own, or `state: adopt` to take them over",
		claim.Backend, claim.Resources)
}

// checkSameState is for a grain that owns a state, and must find it again as it left it.
func (r report) checkSameState(claim grain.StateClaim) error {
	id := r.run.InstanceID
	backend, backendErr := r.tx.Backend(id)
	last, lastErr := r.tx.CurrentState(id)
	recorded, recordedErr := r.tx.Resources(id)
	claimed, claimedErr := r.tx.ClaimedLineage(id)
	if err := errors.Join(backendErr, lastErr, recordedErr, claimedErr); err != nil {
		return err
	}
	// Until a state arrives, the first claim is all that says which one is the grain's.
	lineage := cmp.Or(last.Lineage, claimed)
	const mend = "`torq env state` prints the last state that torq saw: put it back with `--restore current` or " +
		"`terraform state push` and retry, or end the environment with --force"
	sameLineage := claim.Lineage == lineage
	// A destroy whose report was lost has emptied the state itself.
	emptiedByUs := r.in.DestroyBegun && (sameLineage || last.Version == 0)
	switch {
	case claim.Backend != backend:
		return grain.Refuse("the grain was applied with %s, but its settings now lead to %s; "+
			"restore those settings (--refresh-env sends the shell's again) and retry", backend, claim.Backend)
	case claim.Resources == 0 && len(recorded) > 0 && !emptiedByUs:
		return grain.Refuse("%s is empty, but torq recorded resources in it (%d). %s", backend, len(recorded), mend)
	case lineage != "" && claim.Lineage != "" && !sameLineage:
		return grain.Refuse("%s has been replaced by another (lineage %s, not %s). %s", backend, claim.Lineage, lineage, mend)
	case last.Version > 0 && !sameLineage && r.run.Action != grain.Destroy:
		// An apply would begin a new lineage, and what it made would be in recovery versions only.
		return grain.Refuse("%s is gone. %s", backend, mend)
	case last.Version > 0 && sameLineage && claim.Serial < last.Serial:
		return grain.Refuse("%s is older than the last that torq saw (serial %d, not %d). %s", backend, claim.Serial, last.Serial, mend)
	}
	return r.checkHolder(claim)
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
	secrets := newMask(slices.Concat(f.secrets(), configuration.Spec.Secrets(), sensitiveValues(outputValues(state.Outputs))))
	masked := make([]string, len(addresses))
	for i, address := range addresses {
		masked[i] = secrets.Hide(address)
	}
	return masked, nil
}

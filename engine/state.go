package engine

import (
	"bytes"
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
		use, err := namedUseOf(tx, run)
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
	_, err := s.report(ctx, token, func(r report) error {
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
		if r.in.Owned && claim.Lineage == "" {
			// The claim that stands may know the lineage.
			return r.tx.SetHasState(r.run)
		}
		return errors.Join(r.tx.ClaimState(r.run.InstanceID, claim.Backend, claim.Lineage), r.tx.SetHasState(r.run))
	})
	return err
}

func (r report) claimName() error {
	use, err := namedUseOf(r.tx, r.run)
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
	use, useErr := namedUseOf(r.tx, r.run)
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
	const mend = "`torq env state` prints the last state that torq saw: put it back with `terraform state push` and retry, " +
		"or end the environment with --force"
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
	var run store.Run
	find := func(tx *store.Tx) (id string, err error) {
		run, err = s.anyRun(tx, token)
		return run.EnvironmentID, err
	}
	_, err = s.engine.change(ctx, find, func(ev event) error {
		current, err := ev.tx.CurrentState(run.InstanceID)
		if err != nil || run.Action.Inspects() {
			return err
		}
		switch {
		case run.Closed:
			stored, err := currentState(ev.tx, run.InstanceID)
			if err != nil || bytes.Equal(stored, data) {
				// There is nothing to recover from a repeated upload.
				return cmp.Or(err, grain.ErrLeaseGone)
			}
			refusal = grain.ErrLeaseGone
		case len(data) > grain.MaxFileSize:
			refusal = grain.Refuse("the state is over the limit of %d MiB, and is kept as a recovery version only", grain.MaxFileSize>>20)
		case current.Version > 0 && (state.Lineage != current.Lineage || state.Serial < current.Serial):
			refusal = grain.Refuse("the run left a state (lineage %s, serial %d) that does not follow from the stored one "+
				"(lineage %s, serial %d); it is kept as a recovery version only", state.Lineage, state.Serial, current.Lineage, current.Serial)
		}
		if err := ev.tx.AddState(run, state, data, refusal != nil, ev.now); err != nil {
			return err
		}
		if refusal != nil {
			superseded := state.Lineage == current.Lineage && state.Serial < current.Serial
			if !run.Closed && !superseded && (len(state.Resources) > 0 || state.Encrypted) {
				ev.env.State.Instance(run.Grain).LoseTrack()
			}
			return ev.record("", "warning", run.Grain, "a state was kept as a recovery version only: "+refusal.Error())
		}
		return errors.Join(ev.tx.SetClaimedLineage(run.InstanceID, state.Lineage), recordResources(ev, run, state),
			keepNamed(ev.tx, run, state, data))
	})
	if err != nil {
		return err
	}
	return refusal
}

// recordResources masks the addresses, since a secret may have become an instance's key.
func recordResources(ev event, run store.Run, state grain.State) error {
	f, err := readFacts(ev.tx, ev.env.ID)
	if err != nil {
		return err
	}
	configuration, err := ev.tx.Configuration(run.ConfigurationID)
	if err != nil {
		return err
	}
	secrets := newMask(slices.Concat(f.secrets(), configuration.Spec.Secrets(), sensitiveValues(outputValues(state.Outputs))))
	addresses := make([]string, len(state.Resources))
	for i, address := range state.Resources {
		addresses[i] = secrets.Hide(address)
	}
	return ev.tx.SetResources(run.InstanceID, addresses)
}

package dispatch

import (
	"cmp"
	"context"

	"github.com/torq-env/torq/engine/states"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// State returns the grain's stored state, or else that of its provisioner-id, or nil.
func (s *Session) State(ctx context.Context, token string) (state []byte, err error) {
	err = s.read(ctx, token, func(tx *store.Tx, run store.Run) (err error) {
		state, err = states.ForRun(tx, run)
		return err
	})
	return state, err
}

// ClaimState lets the run use the state that it found, unless that is, or may be, somebody else's.
func (s *Session) ClaimState(ctx context.Context, token string, claim grain.StateClaim) error {
	return s.report(ctx, token, func(r report) error { return r.Claim(claim) })
}

// ClaimResources records what a state holds, and returns the resources that were somebody else's first.
func (s *Session) ClaimResources(ctx context.Context, token string, claim grain.ResourceClaim) (others grain.Holders, err error) {
	err = s.report(ctx, token, func(r report) (err error) {
		others, err = r.ClaimResources(claim)
		return err
	})
	return others, err
}

// PutState keeps a state that the run wrote, even if the run was given up on.
func (s *Session) PutState(ctx context.Context, token string, data []byte) error {
	state, err := grain.ReadState(data)
	if err != nil {
		return grain.Refuse("the upload is %v", err)
	}
	var refusal error
	err = s.reportEvenLate(ctx, token, func(r report) (err error) {
		refusal, err = r.Upload(state, data)
		return err
	})
	return cmp.Or(err, refusal)
}

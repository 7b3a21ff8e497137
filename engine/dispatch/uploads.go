package dispatch

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/states"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// State returns the grain's stored state, or else that of its provisioner-id, or nil.
func (s *Session) State(ctx context.Context, token string) ([]byte, error) {
	return read(ctx, s, token, states.ForRun)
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

// KeepCode records the remote code that the run's plan, or its list of units, was made from. If the space lacks any of
// the snapshots, it records nothing and returns their digests, for the agent to upload.
func (s *Session) KeepCode(ctx context.Context, token string, code grain.Code) (missing []string, err error) {
	err = s.report(ctx, token, func(r report) error {
		missing = nil // the transaction may be repeated
		if r.Run.Action != grain.Deploy && r.Run.Action != grain.Discover && r.Run.Action != grain.Destroy {
			return grain.Refuse("a %s run keeps no code", r.Run.Action)
		}
		for _, digest := range code.Snapshots() {
			if has, err := r.Tx.UseUpload(r.Env.Space, digest, r.Now); err != nil {
				return err
			} else if !has {
				missing = append(missing, digest)
			}
		}
		if len(missing) > 0 {
			return nil
		}
		return r.Tx.SetCode(r.Env, r.Run, code)
	})
	return missing, err
}

// PutSnapshot stores a package that the run fetched, as an upload of its space.
func (s *Session) PutSnapshot(ctx context.Context, token, digest string, archive io.Reader) error {
	space, err := read(ctx, s, token, func(_ *store.Tx, run store.Run) (string, error) { return run.Space, nil })
	if err != nil {
		return err
	}
	switch err := s.service.Sources.StoreSnapshot(ctx, digest, archive); {
	case errors.Is(err, fault.ErrTooLarge) || errors.Is(err, fault.ErrInvalid):
		return grain.Refuse("%v", err)
	case err != nil:
		return err
	}
	return s.service.DB.Write(ctx, func(tx *store.Tx) error { return tx.AddUpload(space, digest, s.service.DB.Now()) })
}

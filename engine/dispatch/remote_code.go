package dispatch

import (
	"context"
	"errors"
	"io"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// KeepCode records the remote code that the run's plan, or its list of units, was made from. If the space lacks any of its
// snapshots, it records nothing and returns their digests, for the agent to put.
func (s *Session) KeepCode(ctx context.Context, token string, code grain.Code) (missing []string, err error) {
	err = s.report(ctx, token, func(r report) error {
		if missing = nil; r.Run.Action != grain.Deploy && r.Run.Action != grain.Discover && r.Run.Action != grain.Destroy {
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
	var space string
	err := s.read(ctx, token, func(_ *store.Tx, run store.Run) error {
		space = run.Space
		return nil
	})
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

package engine

import (
	"context"
	"errors"
	"io"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// KeepCode records the remote code that the run's plan, or its list of units, was made from. If the space lacks any of its
// snapshots, it records nothing and returns their digests, for the agent to put.
func (s *AgentSession) KeepCode(ctx context.Context, token string, code grain.Code) (missing []string, err error) {
	err = s.report(ctx, token, func(r report) error {
		if missing = nil; r.run.Action != grain.Deploy && r.run.Action != grain.Discover && r.run.Action != grain.Destroy {
			return grain.Refuse("a %s run keeps no code", r.run.Action)
		}
		for _, digest := range code.Snapshots() {
			if has, err := r.tx.UseUpload(r.env.Space, digest, r.now); err != nil {
				return err
			} else if !has {
				missing = append(missing, digest)
			}
		}
		if len(missing) > 0 {
			return nil
		}
		return r.tx.SetCode(r.env, r.run, code)
	})
	return missing, err
}

// PutSnapshot stores a package that the run fetched, as an upload of its space.
func (s *AgentSession) PutSnapshot(ctx context.Context, token, digest string, archive io.Reader) error {
	var space string
	err := s.read(ctx, token, func(_ *store.Tx, run store.Run) error {
		space = run.Space
		return nil
	})
	if err != nil {
		return err
	}
	switch err := s.engine.storeSnapshot(ctx, digest, archive); {
	case errors.Is(err, ErrTooLarge) || errors.Is(err, ErrInvalid):
		return grain.Refuse("%v", err)
	case err != nil:
		return err
	}
	return s.engine.store.Write(ctx, func(tx *store.Tx) error { return tx.AddUpload(space, digest, s.engine.now()) })
}

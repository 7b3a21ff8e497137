package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/store"
)

// Rollback makes a new revision from an earlier one, or with 0 from the newest good one before the present.
func (e *Engine) Rollback(ctx context.Context, caller Caller, ref string, to int, consent Consent) (Environment, error) {
	f, contents, err := e.readToChange(ctx, caller, ref)
	if err != nil {
		return Environment{}, err
	}
	p, err := e.proposeRollback(ctx, f, contents, to)
	if err != nil {
		return Environment{}, err
	}
	return e.carryOut(ctx, caller, p, consent)
}

// rollBackUnasked is for `then: rollback`. Where there is no way back, the update is left failed, and says why.
func (e *Engine) rollBackUnasked(ctx context.Context, f facts, contents spaceContents) (saveFunc, error) {
	p, err := e.proposeRollback(ctx, f, contents, 0)
	if errors.Is(err, ErrRefused) || errors.Is(err, ErrInvalid) {
		return func(ev event) error {
			ev.env.State.Round.NoRollback = "it cannot be rolled back: " + err.Error()
			return nil
		}, nil
	}
	return func(ev event) error { return p.begin(ev, "", true) }, err
}

func (e *Engine) proposeRollback(ctx context.Context, f facts, contents spaceContents, to int) (*proposal, error) {
	p := &proposal{change: lifecycle.Rollback, number: f.env.Revision + 1}
	err := e.store.Read(ctx, func(tx *store.Tx) error {
		revisions, err := tx.Revisions(f.env.ID)
		if err != nil {
			return err
		} else if to, err = chooseRevision(revisions, to); err != nil {
			return err
		}
		if p.forced, err = tx.TouchedSince(f.env.ID, to); err == nil {
			p.revision, err = tx.Revision(f.env.ID, to)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// What a draft has made is still there.
	p.revision.Restores, p.revision.Latest, p.revision.AsCatalogued = to, false, p.revision.AsCatalogued && f.revision.AsCatalogued
	return p, e.prepareProposal(ctx, f, contents, p, nil)
}

func chooseRevision(revisions []Revision, to int) (int, error) {
	earlier := revisions[:len(revisions)-1]
	switch {
	case len(earlier) == 0:
		return 0, failure(ErrRefused, "it has only its first revision; `torq env end` takes that down")
	case to < 0 || to > len(earlier):
		return 0, badField("to", "there is no earlier revision %d; choose one from 1 to %d", to, len(earlier))
	case to > 0:
		return to, nil
	}
	for _, revision := range slices.Backward(earlier) {
		if revision.Good {
			return revision.Number, nil
		}
	}
	return 0, failure(ErrRefused, "no earlier revision was ever active; name one with --to")
}

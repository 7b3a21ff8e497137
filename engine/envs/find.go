package envs

import (
	"context"
	"errors"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/store"
)

func ByRef(caller access.Caller, ref string) event.Finder {
	return func(tx *store.Tx) (string, error) {
		if err := caller.Need(access.Viewer); err != nil {
			return "", err
		}
		id, err := tx.FindEnvironment(caller.Space, ref)
		if !errors.Is(err, store.ErrNotFound) {
			return id, err
		}
		if err := access.CheckSpaceExists(tx, caller.Space); err != nil {
			return "", err
		}
		return "", fault.New(fault.ErrNotFound, "there is no environment %q; `torq env list --all` shows those there are", ref)
	}
}

// View loads an environment for a viewer, and runs look on it, in a transaction that begin opens.
func (s *Service) View(ctx context.Context, begin func(context.Context, func(*store.Tx) error) error,
	caller access.Caller, ref string, look func(event.Event) error,
) error {
	return begin(ctx, func(tx *store.Tx) error {
		id, err := ByRef(caller, ref)(tx)
		if err != nil {
			return err
		}
		env, err := tx.Environment(id)
		if err != nil {
			return err
		}
		return look(event.Event{Tx: tx, Env: env, Now: s.DB.Now()})
	})
}

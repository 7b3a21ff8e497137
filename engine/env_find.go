package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/store"
)

func byRef(caller Caller, ref string) finder {
	return func(tx *store.Tx) (string, error) {
		if err := caller.Need(Viewer); err != nil {
			return "", err
		}
		id, err := tx.FindEnvironment(caller.Space, ref)
		if !errors.Is(err, store.ErrNotFound) {
			return id, err
		}
		if err := checkSpace(tx, caller.Space); err != nil {
			return "", err
		}
		return "", failure(ErrNotFound, "there is no environment %q; `torq env list --all` shows those there are", ref)
	}
}

func findInstance(env *store.Environment, name string) (*lifecycle.Instance, error) {
	if in := env.State.Instance(name); in != nil {
		return in, nil
	}
	var names []string
	graph := env.State.Graph()
	for _, in := range graph.WithLeaving("") {
		if graph.Shown(in) {
			names = append(names, in.Name)
		}
	}
	return nil, failure(ErrNotFound, "%s has no grain %q; its grains are: %s", env.Name, name, strings.Join(names, ", "))
}

// withEnvironment loads an environment for a viewer, and runs look on it, in a transaction that begin opens.
func (e *Engine) withEnvironment(ctx context.Context, begin func(context.Context, func(*store.Tx) error) error,
	caller Caller, ref string, look func(event) error,
) error {
	return begin(ctx, func(tx *store.Tx) error {
		id, err := byRef(caller, ref)(tx)
		if err != nil {
			return err
		}
		env, err := tx.Environment(id)
		if err != nil {
			return err
		}
		return look(event{tx, env, e.now()})
	})
}

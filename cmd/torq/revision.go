package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// revise begins an update or a rollback, asks about what that would destroy, and follows it.
func (a *app) revise(ctx context.Context, api *client.Client, options followFlags, begin func(remove []string) (wire.Environment, error)) error {
	env, err := begin(nil)
	if refusal := (*client.Error)(nil); errors.As(err, &refusal) && len(refusal.Removals) > 0 && canAsk() {
		view.Removals(a.stderr, refusal.Removals)
		discardTyped()
		fmt.Fprint(a.stderr, "\nGo on? [y/N]: ")
		if answer, _ := readLine(ctx); answer != "y" && answer != "yes" {
			return errors.Join(ctx.Err(), errors.New("nothing was changed"))
		}
		env, err = begin(refusal.Removals)
	}
	if err != nil {
		return err
	}
	for _, warning := range env.Warnings {
		view.Warning(a.stderr, warning)
	}
	if !options.detach {
		fmt.Fprintf(a.stderr, "Taking %s to revision %d\n\n", view.Plain(env.Name), env.Revision)
	}
	return a.followWork(ctx, api, env, options, wire.Active)
}

// rollbackError says why a revision was rolled back, which only the history still knows.
func rollbackError(ctx context.Context, api *client.Client, env wire.Environment) error {
	text := fmt.Sprintf("revision %d failed, and was rolled back", env.Revision)
	events, _ := api.History(ctx, env.ID)
	for _, event := range slices.Backward(events) {
		if event.Revision == env.Revision && event.Kind == string(wire.GrainFailed) && event.Grain != "" {
			return fmt.Errorf("%s\n%s: %s", text, event.Grain, event.Message)
		}
	}
	return errors.New(text)
}

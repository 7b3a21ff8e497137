package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) historyCommand() *cobra.Command {
	return a.connected("history ENV", "List what has happened to an environment, and who asked for it", `
  torq env history demo`,
		func(ctx context.Context, api *client.Client, args []string) error {
			events, err := api.History(ctx, args[0])
			if err != nil {
				return err
			}
			return show(a, events, func(w io.Writer) { view.History(w, events) })
		})
}

package main

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) envGetCommand() *cobra.Command {
	return a.connected("get ENV", "Show an environment, with its grains and outputs", `
  torq env get demo
  torq env get demo -o json`,
		func(ctx context.Context, api *client.Client, args []string) error {
			env, err := api.Environment(ctx, args[0])
			if err != nil {
				return err
			}
			return show(a, env, func(w io.Writer) {
				view.Details(w, env, time.Now())
				if env.Status != wire.Active {
					view.Next(w, program(), env)
				}
			})
		})
}

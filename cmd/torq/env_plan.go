package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) planCommand() *cobra.Command {
	return a.connected("plan ENV GRAIN", "Show a grain's newest plan", `
  torq env plan demo database
  torq env plan demo database -o json   # Terraform's JSON plan, secrets masked`,
		func(ctx context.Context, api *client.Client, args []string) error {
			plan, err := api.Plan(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			return show(a, plan.JSON, func(w io.Writer) { view.Plan(w, args[1], plan) })
		})
}

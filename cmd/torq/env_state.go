package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
)

func (a *app) stateCommand() *cobra.Command {
	cmd := a.connected("state ENV GRAIN", "Print a grain's Terraform state", `
  torq env state demo database > terraform.tfstate`,
		func(ctx context.Context, api *client.Client, args []string) error {
			state, err := api.State(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			return printJSON(a, state)
		})
	cmd.Long = cmd.Short + `. It holds secrets in clear, so the history records who read it.
For a module with its own remote backend, this is the copy that torq took after its last run.`
	return cmd
}

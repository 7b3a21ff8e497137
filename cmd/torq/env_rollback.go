package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
)

func (a *app) envRollbackCommand() *cobra.Command {
	var request wire.RollbackRequest
	var options followFlags
	var cmd *cobra.Command
	cmd = a.connected("rollback ENV", "Put an environment back as an earlier revision had it", `
  torq env rollback demo
  torq env rollback demo --to 2 --yes`,
		func(ctx context.Context, api *client.Client, args []string) error {
			if cmd.Flags().Changed("to") && request.To < 1 {
				return usage(errors.New("--to takes a revision's number, from 1; `torq env history` lists them"))
			}
			return a.revise(ctx, api, options, func(remove []string) (wire.Environment, error) {
				request.Remove = remove
				return api.Rollback(context.WithoutCancel(ctx), args[0], request)
			})
		})
	cmd.Long = cmd.Short + `: its sources, values and tool versions, as a new revision.
Every grain that was touched since is planned again, through its gates, and those that were added are destroyed.`
	cmd.Flags().IntVar(&request.To, "to", 0, "the `REVISION` to go back to (default: the newest earlier one that was active)")
	cmd.Flags().BoolVarP(&request.Yes, "yes", "y", false, "destroy the grains that were added since, without asking")
	addAlreadyGoneFlag(cmd.Flags(), &request.AlreadyGone)
	options.addFollowFlags(cmd.Flags())
	return cmd
}

package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
)

func (a *app) envRetryCommand() *cobra.Command {
	var request wire.RetryRequest
	var shell shellFlags
	var options followFlags
	cmd := a.connected("retry ENV [GRAIN]", "Resume a launch or a teardown from what failed", `
  torq env retry demo
  torq env retry demo database --refresh-env`,
		func(ctx context.Context, api *client.Client, args []string) (err error) {
			request.Grain = optional(args, 1)
			if request.Shell, err = shell.refreshed(ctx, a, api, args[0]); err != nil {
				return err
			}
			env, err := api.Retry(ctx, args[0], request)
			if err != nil {
				return err
			}
			goal := wire.Active
			if env.Status == wire.Ending || env.Status == wire.Ended {
				goal = wire.Ended
			}
			return a.followWork(ctx, api, env, options, goal)
		})
	cmd.Long = cmd.Short + ".\nThe grain is planned afresh, from the source and inputs that it was launched with."
	cmd.Flags().BoolVar(&request.AgentIsDead, "agent-is-dead", false, "stop waiting for a lost GRAIN's agent; be sure that its apply has stopped")
	addAlreadyGoneFlag(cmd.Flags(), &request.AlreadyGone)
	shell.addRefreshFlags(cmd.Flags())
	options.addFollowFlags(cmd.Flags())
	return cmd
}

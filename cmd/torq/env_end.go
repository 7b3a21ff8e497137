package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
)

func (a *app) envEndCommand() *cobra.Command {
	var request wire.EndRequest
	var shell shellFlags
	var options followFlags
	cmd := a.connected("end ENV", "Tear an environment down", `
  torq env end demo
  torq env end demo --refresh-env   # after the shell's credentials were renewed
  torq env end demo --release       # keep the resources`,
		func(ctx context.Context, api *client.Client, args []string) (err error) {
			if request.Force && request.Release {
				return usage(errors.New("give --force or --release, not both"))
			}
			if request.Shell, err = shell.refreshed(ctx, a, api, args[0]); err != nil {
				return err
			}
			env, err := api.End(ctx, args[0], request)
			if err != nil {
				return err
			}
			return a.followWork(ctx, api, env, options, wire.Ended)
		})
	cmd.Long = cmd.Short + `, its last grains first. A running apply finishes before that.
Run again, it resumes a teardown that failed. The state is kept however the environment ends.`
	cmd.Flags().BoolVar(&request.Release, "release", false, "destroy nothing, and leave the resources to you")
	cmd.Flags().BoolVar(&request.Force, "force", false, "interrupt what runs, destroy nothing more, and give up on the resources")
	shell.addRefreshFlags(cmd.Flags())
	options.addFollowFlags(cmd.Flags())
	return cmd
}

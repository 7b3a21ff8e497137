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
	var source sourceFlags
	var shell shellFlags
	var options followFlags
	cmd := a.connected("end ENV [FILE]", "Tear an environment down", `
  torq env end demo
  torq env end demo --refresh-env             # after the shell's credentials were renewed
  torq env end demo blueprints/web.yaml       # with corrected source
  torq env end demo --option=-refresh=false
  torq env end demo --release                 # keep the resources`,
		func(ctx context.Context, api *client.Client, args []string) (err error) {
			if request.Force && request.Release {
				return usage(errors.New("give --force or --release, not both"))
			}
			if request.Shell, err = shell.refreshed(ctx, a, api, args[0]); err != nil {
				return err
			}
			if file := optional(args, 1); file != "" || source.latest || len(source.stores) > 0 {
				revision, err := a.sendSource(ctx, api, args[0], file, source)
				if err != nil {
					return err
				}
				args[0], request.File, request.Stores, request.Latest = revision.env.ID, revision.file, revision.stores, source.latest
			}
			env, err := api.End(ctx, args[0], request)
			if err != nil {
				return err
			}
			return a.followWork(ctx, api, env, options, wire.Ended)
		})
	cmd.Long = cmd.Short + `, its last grains first. A running apply finishes before that.
Run again, it resumes a teardown that failed. With a FILE or --latest, it destroys with that source, and applies nothing.
The state is kept however the environment ends.`
	flags := cmd.Flags()
	flags.BoolVar(&request.Release, "release", false, "destroy nothing, and leave the resources to you")
	flags.BoolVar(&request.Force, "force", false, "interrupt what runs, destroy nothing more, and give up on the resources")
	flags.StringArrayVar(&request.Options, "option", nil, "give each grain's destroy this `OPTION` of Terraform's, such as -refresh=false")
	addAlreadyGoneFlag(flags, &request.AlreadyGone)
	source.addFlags(flags)
	shell.addRefreshFlags(flags)
	options.addFollowFlags(flags)
	return cmd
}

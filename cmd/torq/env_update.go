package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/blueprint"
)

type updateOptions struct {
	dryRun, yes, alreadyGone bool
	run                      []string
	inputs                   inputFlags
	source                   sourceFlags
	shell                    shellFlags
	followFlags
}

func (a *app) envUpdateCommand() *cobra.Command {
	var options updateOptions
	cmd := a.connected("update ENV [FILE]", "Change an environment's inputs, sources or blueprint", `
  torq env update demo -i size=large
  torq env update demo --latest --dry-run
  torq env update demo blueprints/web.yaml --yes`,
		func(ctx context.Context, api *client.Client, args []string) error {
			return a.update(ctx, api, args[0], optional(args, 1), options)
		})
	cmd.Long = cmd.Short + `, as a new revision. Only the grains that this changes are run.
Those that are no longer wanted are listed first, and destroyed last. With a FILE, the working tree around it is used as it is now.`
	flags := cmd.Flags()
	flags.BoolVar(&options.dryRun, "dry-run", false, "show the plans, and change nothing")
	flags.BoolVarP(&options.yes, "yes", "y", false, "destroy the grains that are no longer wanted, without asking")
	flags.StringArrayVar(&options.run, "run", nil, "run this `GRAIN` even if nothing seems to have changed")
	addAlreadyGoneFlag(flags, &options.alreadyGone)
	options.source.addFlags(flags)
	options.shell.addRefreshFlags(flags)
	options.inputs.addFlags(flags)
	options.addFollowFlags(flags)
	return cmd
}

func (a *app) update(ctx context.Context, api *client.Client, ref, file string, options updateOptions) (err error) {
	request := wire.UpdateRequest{Latest: options.source.latest, Run: options.run, Yes: options.yes, AlreadyGone: options.alreadyGone}
	// The inputs that it has stay, so none is asked for.
	if request.Inputs, err = options.inputs.gather(ctx, &blueprint.Blueprint{}); err != nil {
		return err
	}
	revision, err := a.sendSource(ctx, api, ref, file, options.source)
	if err != nil {
		return err
	}
	env := revision.env
	request.File, request.Stores = revision.file, revision.stores
	if request.Shell, err = options.shell.refreshed(ctx, a, api, env.ID); err != nil {
		return err
	}
	if options.dryRun {
		return a.dryRun(ctx, api, env, request, options.followFlags)
	}
	return a.revise(ctx, api, options.followFlags, func(remove []string) (wire.Environment, error) {
		request.Remove = remove
		return api.Update(context.WithoutCancel(ctx), env.ID, request)
	})
}

func (a *app) dryRun(ctx context.Context, api *client.Client, env wire.Environment, request wire.UpdateRequest, options followFlags) error {
	inspection, err := api.DryRun(ctx, env.ID, request)
	if err != nil {
		return err
	}
	return a.reportInspection(ctx, api, env.Name, inspection, options)
}

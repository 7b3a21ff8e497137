package envcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func driftCommand(a *cli.App) *cobra.Command {
	var fix bool
	var request wire.FixRequest
	var shell shellFlags
	var options followFlags
	cmd := a.Connected("drift ENV", "Find what has changed behind torq's back", `
  torq env drift demo
  torq env drift demo --fix`,
		func(ctx context.Context, api *client.Client, args []string) error {
			if request.AlreadyGone && !fix {
				return cli.Usage(errors.New("--already-gone needs --fix: a search for drift changes nothing"))
			}
			variables, err := shell.refreshed(ctx, a, api, args[0])
			if err != nil {
				return err
			}
			inspection, err := api.FindDriftWith(ctx, args[0], wire.DriftRequest{Shell: variables})
			if err != nil {
				return err
			} else if !fix {
				return reportInspection(ctx, a, api, args[0], inspection, options)
			}
			return fixDrift(ctx, a, api, args[0], inspection, request, options)
		})
	cmd.Long = cmd.Short + ". It plans every grain as it was last applied, changes nothing, and exits with 4 if any differs, or with 1 if any could not be checked."
	cmd.Flags().BoolVar(&fix, "fix", false, "then apply the grains that differ, through their gates")
	addAlreadyGoneFlag(cmd.Flags(), &request.AlreadyGone)
	shell.addRefreshFlags(cmd.Flags())
	options.addFollowFlags(cmd.Flags())
	return cmd
}

func fixDrift(ctx context.Context, a *cli.App, api *client.Client, ref string, inspection wire.Inspection, request wire.FixRequest, options followFlags) error {
	inspection, err := awaitInspection(ctx, a, api, ref, inspection, options.timeout.Value)
	if err != nil {
		return err
	}
	if !hasVerdict(inspection, "differs") {
		return reportInspection(ctx, a, api, ref, inspection, options)
	}
	view.Inspection(a.Stderr, inspection)
	fmt.Fprintln(a.Stderr)
	env, err := api.FixDriftWith(ctx, ref, request)
	if err != nil {
		return err
	}
	return cmp.Or(followWork(ctx, a, api, env, options, wire.Active), checkComplete(inspection))
}

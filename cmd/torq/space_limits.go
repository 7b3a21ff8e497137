package main

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) spaceGetCommand() *cobra.Command {
	return a.connected("get [NAME]", "Show a space's limits", `
  torq space get web`,
		func(ctx context.Context, api *client.Client, args []string) error {
			name := cmp.Or(optional(args, 0), api.Space())
			limits, err := api.SpaceLimits(ctx, name)
			if err != nil {
				return err
			}
			return show(a, limits, func(w io.Writer) { view.SpaceLimits(w, name, limits) })
		})
}

func (a *app) spaceSetCommand() *cobra.Command {
	var longest string
	var most, mostPerOwner int
	var cmd *cobra.Command
	cmd = a.connected("set NAME", "Limit how long a space's environments last, and how many may live", `
  torq space set web --max-duration 3d --max-environments 50 --max-per-owner 5
  torq space set web --max-duration 0   # no limit`,
		func(ctx context.Context, api *client.Client, args []string) error {
			change := wire.SpaceLimitsChange{
				MaxDuration: ifGiven(cmd, "max-duration", &longest), MaxEnvironments: ifGiven(cmd, "max-environments", &most),
				MaxPerOwner: ifGiven(cmd, "max-per-owner", &mostPerOwner),
			}
			if change == (wire.SpaceLimitsChange{}) {
				return usage(errors.New("give --max-duration, --max-environments or --max-per-owner"))
			}
			limits, err := api.ChangeSpaceLimits(ctx, args[0], change)
			if err != nil {
				return err
			}
			return show(a, limits, func(w io.Writer) { view.SpaceLimits(w, args[0], limits) })
		})
	cmd.Long = cmd.Short + ".\nThe limits hold for every later launch and extension, from a file too. No environment is ended or shortened."
	flags := cmd.Flags()
	flags.StringVar(&longest, "max-duration", "", "the longest `DURATION` from a launch, extensions included, or 0 for any")
	flags.IntVar(&most, "max-environments", 0, "at most this `NUMBER` of live environments, or 0 for any")
	flags.IntVar(&mostPerOwner, "max-per-owner", 0, "at most this `NUMBER` of them for one user or token, or 0 for any")
	return cmd
}

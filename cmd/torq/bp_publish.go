package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) blueprintPublishCommand() *cobra.Command {
	return a.policyCommand("publish NAME", "Let members launch a blueprint", `
  torq bp publish web
  torq bp publish web --max-duration 1d --max-environments 10`, new(true))
}

func (a *app) blueprintUnpublishCommand() *cobra.Command {
	return a.policyCommand("unpublish NAME", "Leave a blueprint to developers; its environments live on", `
  torq bp unpublish web`, new(false))
}

func (a *app) blueprintLimitCommand() *cobra.Command {
	return a.policyCommand("limit NAME", "Set how long a blueprint's environments last, and how many may live", `
  torq bp limit web --default-duration 4h --max-duration 2d --max-environments 10
  torq bp limit web --max-duration ''   # back to the blueprint's own`, nil)
}

func (a *app) policyCommand(use, short, example string, published *bool) *cobra.Command {
	var repository, usual, longest string
	var most int
	var cmd *cobra.Command
	cmd = a.connected(use, short, example, func(ctx context.Context, api *client.Client, args []string) error {
		change := wire.BlueprintChange{
			Published: published, DefaultDuration: ifGiven(cmd, "default-duration", &usual),
			MaxDuration: ifGiven(cmd, "max-duration", &longest), MaxEnvironments: ifGiven(cmd, "max-environments", &most),
		}
		if change == (wire.BlueprintChange{}) {
			return usage(errors.New("give --default-duration, --max-duration or --max-environments"))
		}
		changed, err := api.ChangeBlueprint(ctx, args[0], wire.ChangeBlueprintParams{Repository: repository}, change)
		if err != nil {
			return err
		}
		return show(a, changed, func(w io.Writer) { view.Policy(w, changed) })
	})
	flags := cmd.Flags()
	addRepositoryFlag(flags, &repository)
	flags.StringVar(&usual, "default-duration", "", "the `DURATION` of a launch that names none")
	flags.StringVar(&longest, "max-duration", "", "the longest `DURATION`, extensions included")
	flags.IntVar(&most, "max-environments", 0, "at most this `NUMBER` of live environments, or 0 for any")
	return cmd
}

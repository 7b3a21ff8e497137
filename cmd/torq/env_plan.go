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

func (a *app) envPlanCommand() *cobra.Command {
	var destroy bool
	cmd := a.connected("plan ENV [GRAIN]", "Show a grain's newest plan, or what a teardown would remove", `
  torq env plan demo database
  torq env plan demo database -o json   # Terraform's JSON plan, secrets masked
  torq env plan demo --destroy`,
		func(ctx context.Context, api *client.Client, args []string) error {
			grain := optional(args, 1)
			if destroy {
				return a.planTeardown(ctx, api, args[0], grain)
			} else if grain == "" {
				return usage(errors.New("GRAIN is missing; only --destroy may leave it out"))
			}
			plan, err := api.Plan(ctx, args[0], grain)
			if err != nil {
				return err
			}
			return show(a, plan.JSON, func(w io.Writer) { view.Plan(w, grain, plan) })
		})
	cmd.Flags().BoolVar(&destroy, "destroy", false, "plan its teardown now, and change nothing; with no GRAIN, that of all")
	return cmd
}

func (a *app) planTeardown(ctx context.Context, api *client.Client, ref, grain string) error {
	inspection, err := api.PreviewTeardown(ctx, ref, wire.TeardownPlanRequest{Grain: grain})
	if err == nil {
		inspection, err = a.awaitInspection(ctx, api, ref, inspection, 0)
	}
	if err != nil {
		return err
	}
	if findings := inspection.Findings; len(findings) == 1 && findings[0].Grain == grain && findings[0].Plan != nil && a.output == formatJSON {
		return printJSON(a, findings[0].Plan.JSON)
	}
	return a.reportInspection(ctx, api, ref, inspection, followFlags{})
}

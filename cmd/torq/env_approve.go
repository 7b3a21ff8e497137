package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) envApproveCommand() *cobra.Command {
	var verdict wire.Verdict
	var shell shellFlags
	var cmd *cobra.Command
	cmd = a.connected("approve ENV GRAIN", "Approve what waits at a grain's gate: its plan, or its start", `
  torq env plan demo database
  torq env approve demo database --digest DIGEST   # exactly the plan that you read`,
		func(ctx context.Context, api *client.Client, args []string) (err error) {
			if cmd.Flags().Changed("digest") && verdict.Digest == "" {
				return usage(fmt.Errorf("--digest is empty; `%s env plan` shows the plan's", program()))
			}
			if verdict.Shell, err = shell.refreshed(ctx, a, api, args[0]); err != nil {
				return err
			}
			return a.approve(ctx, api, args[0], args[1], verdict)
		})
	cmd.Flags().StringVarP(&verdict.Comment, "comment", "m", "", "a `COMMENT` for the history")
	cmd.Flags().StringVar(&verdict.Digest, "digest", "", "approve only the plan with this `DIGEST` (default: whichever waits)")
	shell.addRefreshFlags(cmd.Flags())
	return cmd
}

func (a *app) approve(ctx context.Context, api *client.Client, ref, grain string, verdict wire.Verdict) error {
	plan, err := api.Plan(ctx, ref, grain)
	if err != nil {
		return err
	}
	if verdict.Digest == "" {
		if plan.ReplacesStale {
			return fmt.Errorf("this plan replaces one that was approved but went stale; read it with `%s env plan %s %s`, "+
				"and approve it with --digest %s", program(), view.Word(ref), view.Word(grain), plan.Digest)
		}
		// What is printed is then what was approved, even if another plan arrives meanwhile.
		verdict.Digest = plan.Digest
	}
	env, err := api.Approve(ctx, ref, grain, verdict)
	if err != nil {
		return err
	}
	describe := func(w io.Writer) {
		view.PlanSummary(w, grain, plan)
		fmt.Fprintf(w, "\nApproved. `%s env wait %s` follows the work.\n", program(), view.Word(env.Name))
	}
	if a.output == formatJSON {
		describe(a.stderr)
	}
	return show(a, env, describe)
}

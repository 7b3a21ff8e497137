package envcmd

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func approveCommand(a *cli.App) *cobra.Command {
	var verdict wire.Verdict
	var shell shellFlags
	var cmd *cobra.Command
	cmd = a.Connected("approve ENV GRAIN", "Approve what waits at a grain's gate: its plan, or its start", `
  torq env plan demo database
  torq env approve demo database --digest DIGEST   # exactly the plan that you read`,
		func(ctx context.Context, args []string) (err error) {
			if cmd.Flags().Changed("digest") && verdict.Digest == "" {
				return cli.Usagef("--digest is empty; `%s env plan` shows the plan's", cli.Program())
			}
			if verdict.Shell, err = shell.refreshed(ctx, a, args[0]); err != nil {
				return err
			}
			return approve(ctx, a, args[0], args[1], verdict)
		})
	cmd.Flags().StringVarP(&verdict.Comment, "comment", "m", "", "a `COMMENT` for the history")
	cmd.Flags().StringVar(&verdict.Digest, "digest", "", "approve only the plan with this `DIGEST` (default: whichever waits)")
	shell.addRefreshFlags(cmd.Flags())
	return cmd
}

func approve(ctx context.Context, a *cli.App, ref, grain string, verdict wire.Verdict) error {
	plan, err := a.API.Plan(ctx, ref, grain)
	if err != nil {
		return err
	}
	if verdict.Digest == "" {
		if plan.ReplacesStale {
			return fmt.Errorf("this plan replaces one that was approved but went stale; read it with `%s env plan %s %s`, "+
				"and approve it with --digest %s", cli.Program(), view.Quote(ref), view.Quote(grain), plan.Digest)
		}
		// What is printed is then what was approved, even if another plan arrives meanwhile.
		verdict.Digest = plan.Digest
	}
	env, err := a.API.Approve(ctx, ref, grain, verdict)
	if err != nil {
		return err
	}
	describe := func(w io.Writer) {
		view.PlanSummary(w, grain, plan)
		fmt.Fprintf(w, "\nApproved. `%s env wait %s` follows the work.\n", cli.Program(), view.Quote(env.Name))
	}
	if a.Output == cli.FormatJSON {
		describe(a.Stderr)
	}
	return a.Show(env, describe)
}

func rejectCommand(a *cli.App) *cobra.Command {
	var verdict wire.Verdict
	cmd := a.Connected("reject ENV GRAIN", "Refuse what waits at a grain's gate, and fail the grain", `
  torq env reject demo database`,
		func(ctx context.Context, args []string) error {
			env, err := a.API.Reject(ctx, args[0], args[1], verdict)
			if err != nil {
				return err
			}
			return a.Show(env, func(w io.Writer) {
				fmt.Fprintf(w, "Rejected; %s applies nothing.\n", view.Plain(args[1]))
				view.Next(w, cli.Program(), env)
			})
		})
	cmd.Flags().StringVarP(&verdict.Comment, "comment", "m", "", "a `COMMENT` for the history")
	cmd.Flags().StringVar(&verdict.Digest, "digest", "", "reject only the plan with this `DIGEST` (default: whichever waits)")
	return cmd
}

func planCommand(a *cli.App) *cobra.Command {
	var destroy bool
	cmd := a.Connected("plan ENV [GRAIN]", "Show a grain's newest plan, or what a teardown would remove", `
  torq env plan demo database
  torq env plan demo database -o json   # Terraform's JSON plan, secrets masked
  torq env plan demo --destroy`,
		func(ctx context.Context, args []string) error {
			grain := cli.OptionalArg(args, 1)
			if destroy {
				return planTeardown(ctx, a, args[0], grain)
			} else if grain == "" {
				return cli.Usagef("GRAIN is missing; only --destroy may leave it out")
			}
			plan, err := a.API.Plan(ctx, args[0], grain)
			if err != nil {
				return err
			}
			return a.Show(plan.JSON, func(w io.Writer) { view.Plan(w, grain, plan) })
		})
	cmd.Flags().BoolVar(&destroy, "destroy", false, "plan its teardown now, and change nothing; with no GRAIN, that of all")
	return cmd
}

func planTeardown(ctx context.Context, a *cli.App, ref, grain string) error {
	inspection, err := a.API.PreviewTeardown(ctx, ref, wire.TeardownPlanRequest{Grain: grain})
	if err == nil {
		inspection, err = awaitInspection(ctx, a, ref, inspection, 0)
	}
	if err != nil {
		return err
	}
	if findings := inspection.Findings; len(findings) == 1 && findings[0].Grain == grain && findings[0].Plan != nil && a.Output == cli.FormatJSON {
		return a.PrintJSON(findings[0].Plan.JSON)
	}
	return reportInspection(ctx, a, ref, inspection, followFlags{})
}

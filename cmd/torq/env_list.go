package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) envListCommand() *cobra.Command {
	var filter wire.ListEnvironmentsParams
	cmd := a.connected("list", "List environments, newest first", `
  torq env list
  torq env list --all -o json
  torq env list --status failed,end_failed --label team=web`,
		func(ctx context.Context, api *client.Client, _ []string) error {
			if a.output == formatJSON {
				return printJSONList(a, func(add func(wire.Environment) error) error { return api.EachEnvironment(ctx, filter, add) })
			}
			filter.Brief = true
			environments, err := api.Environments(ctx, filter)
			switch {
			case err != nil:
				return err
			case len(environments) > 0:
				view.List(a.stdout, environments, time.Now())
				view.Concerns(a.stderr, environments)
			case filter.Owner+filter.Blueprint+strings.Join(append(filter.Status, filter.Label...), "") != "":
				fmt.Fprintln(a.stdout, "No environment passes these filters.")
			default:
				fmt.Fprintf(a.stdout, "No live environments. `%s env start FILE` launches one.\n", program())
			}
			return nil
		})
	flags := cmd.Flags()
	flags.BoolVarP(&filter.All, "all", "a", false, "include those that have ended")
	flags.BoolVar(&filter.All, "show-ended", false, "the same as --all")
	flags.StringSliceVar(&filter.Status, "status", nil, "only those with this `STATUS`, or one of several")
	flags.StringVar(&filter.Owner, "owner", "", "only those that `NAME` owns")
	flags.StringVar(&filter.Blueprint, "blueprint", "", "only those of the blueprint `NAME`")
	flags.StringArrayVar(&filter.Label, "label", nil, "only those with this label, as `NAME[=VALUE]`")
	return cmd
}

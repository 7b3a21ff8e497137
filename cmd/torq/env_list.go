package main

import (
	"context"
	"fmt"
	"io"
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
			environments, err := api.Environments(ctx, filter)
			if err != nil {
				return err
			}
			return show(a, environments, func(w io.Writer) {
				if len(environments) == 0 && filter.Owner+filter.Blueprint+strings.Join(append(filter.Status, filter.Label...), "") != "" {
					fmt.Fprintln(w, "No environment passes these filters.")
					return
				} else if len(environments) == 0 {
					fmt.Fprintf(w, "No live environments. `%s env start FILE` launches one.\n", program())
					return
				}
				view.List(w, environments, time.Now())
				view.Concerns(a.stderr, environments)
			})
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

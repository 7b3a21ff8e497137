package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) listCommand() *cobra.Command {
	var all bool
	cmd := a.connected("list", "List environments, newest first", `
  torq env list
  torq env list --all -o json`,
		func(ctx context.Context, api *client.Client, _ []string) error {
			environments, err := api.Environments(ctx, all)
			if err != nil {
				return err
			}
			return show(a, environments, func(w io.Writer) {
				if len(environments) == 0 {
					fmt.Fprintf(w, "No live environments. `%s env start FILE` launches one.\n", program())
					return
				}
				view.List(w, environments, time.Now())
			})
		})
	cmd.Aliases = []string{"ls"}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "include those that have ended")
	return cmd
}

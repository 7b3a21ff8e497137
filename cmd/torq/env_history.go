package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) envHistoryCommand() *cobra.Command {
	var onlyRevisions bool
	cmd := a.connected("history ENV", "List an environment's revisions, and all that has happened to it", `
  torq env history demo
  torq env history demo --revisions -o json`,
		func(ctx context.Context, api *client.Client, args []string) error {
			revisions, err := api.Revisions(ctx, args[0])
			if err != nil {
				return err
			} else if onlyRevisions {
				return show(a, revisions, func(w io.Writer) { view.Revisions(w, revisions) })
			}
			events, err := api.History(ctx, args[0])
			if err != nil {
				return err
			}
			return show(a, events, func(w io.Writer) {
				view.History(w, events)
				fmt.Fprintln(w)
				view.Revisions(w, revisions)
			})
		})
	cmd.Flags().BoolVar(&onlyRevisions, "revisions", false, "list only the revisions")
	return cmd
}

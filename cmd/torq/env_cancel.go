package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) envCancelCommand() *cobra.Command {
	return a.connected("cancel ENV", "Interrupt a launch or a teardown, and keep what it has made so far", `
  torq env cancel demo`,
		func(ctx context.Context, api *client.Client, args []string) error {
			env, err := api.Cancel(ctx, args[0])
			if err != nil {
				return err
			}
			return show(a, env, func(w io.Writer) {
				if !isBusy(env) {
					view.Status(w, env)
					return
				}
				fmt.Fprintf(w, "Cancelling %s. Terraform stops at a safe point and saves its state; `%s env wait %s` follows that.\n",
					view.Plain(env.Name), program(), view.Word(env.Name))
			})
		})
}

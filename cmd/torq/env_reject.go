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

func (a *app) envRejectCommand() *cobra.Command {
	var verdict wire.Verdict
	cmd := a.connected("reject ENV GRAIN", "Refuse what waits at a grain's gate, and fail the grain", `
  torq env reject demo database`,
		func(ctx context.Context, api *client.Client, args []string) error {
			env, err := api.Reject(ctx, args[0], args[1], verdict)
			if err != nil {
				return err
			}
			return show(a, env, func(w io.Writer) {
				fmt.Fprintf(w, "Rejected; %s applies nothing.\n", view.Plain(args[1]))
				view.Next(w, program(), env)
			})
		})
	cmd.Flags().StringVarP(&verdict.Comment, "comment", "m", "", "a `COMMENT` for the history")
	cmd.Flags().StringVar(&verdict.Digest, "digest", "", "reject only the plan with this `DIGEST` (default: whichever waits)")
	return cmd
}

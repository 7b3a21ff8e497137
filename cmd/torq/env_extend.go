package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) envExtendCommand() *cobra.Command {
	var duration durationFlag
	cmd := a.connected("extend ENV", "Move an environment's expiry later", `
  torq env extend demo -d 3h`,
		func(ctx context.Context, api *client.Client, args []string) error {
			if duration.text == "" {
				return usage(errors.New("say by how long, as in -d 3h"))
			}
			env, err := api.Extend(ctx, args[0], wire.ExtendRequest{Duration: duration.text})
			if err != nil {
				return err
			}
			return show(a, env, func(w io.Writer) {
				fmt.Fprintf(w, "Extended %s. %s\n", view.Plain(env.Name), view.Expiry(env, time.Now()))
			})
		})
	cmd.Flags().VarP(&duration, "duration", "d", "how much time to add, such as 90m, 2h or 1d12h")
	return cmd
}

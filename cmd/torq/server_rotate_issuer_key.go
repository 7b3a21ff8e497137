package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
)

func (a *app) serverRotateIssuerKeyCommand() *cobra.Command {
	var rotation wire.IssuerRotation
	cmd := a.connected("rotate-issuer-key", "Have a new key sign the runs' identity tokens", `
  torq server rotate-issuer-key
  torq server rotate-issuer-key --revoke   # the old key has leaked`,
		func(ctx context.Context, api *client.Client, _ []string) error {
			if err := api.RotateIssuerKey(ctx, rotation); err != nil {
				return err
			}
			return show(a, map[string]bool{"rotated": true, "revoked": rotation.Revoke}, func(w io.Writer) {
				old := "The old one stays published until the runs under way have ended."
				if rotation.Revoke {
					old = "The old ones are withdrawn, so a run that is under way may lose its access."
				}
				fmt.Fprintln(w, "A new key signs from now on. "+old)
			})
		})
	cmd.Long = cmd.Short + ".\nThe server keeps running, and a cloud that trusts it finds the new key by itself. It needs an admin of all spaces."
	cmd.Flags().BoolVar(&rotation.Revoke, "revoke", false, "withdraw the old keys at once")
	return cmd
}

package accesscmd

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/engine/access"
)

const roleNames = "viewer, member, developer or admin"

func errNoRole() error { return cli.Usagef("say which role with --role: " + roleNames) }

func TokenCommand(a *cli.App) *cobra.Command {
	return cli.Group("token", "Make and revoke tokens, for scripts and pipelines", `
  torq token create ci --role member
  torq token list`,
		tokenCreateCommand(a), tokenListCommand(a), tokenRevokeCommand(a))
}

func tokenCreateCommand(a *cli.App) *cobra.Command {
	var request wire.TokenRequest
	var duration cli.DurationFlag
	var allSpaces bool
	cmd := a.Connected("create NAME", "Make a token, and print it", `
  torq token create ci --role member
  torq token create auditor --role viewer --all-spaces -d 30d`,
		func(ctx context.Context, args []string) error {
			if request.Role == "" {
				return errNoRole()
			}
			create, where := a.API.CreateToken, a.API.Space()
			request.Name, request.Duration = args[0], duration.Text
			if allSpaces {
				create, where = a.API.CreateAccountToken, access.AllSpaces
			}
			token, err := create(ctx, request)
			if err != nil {
				return err
			}
			return a.Show(token, func(w io.Writer) {
				fmt.Fprintln(w, view.Plain(token.Token))
				a.Notef("%s has the role %s in %s. Expires: %s.\nThe token is not shown again; give it to torq as TORQ_TOKEN.\n",
					view.Plain(token.Name), request.Role, view.SpaceName(where), view.TokenExpiry(token.ExpiresAt))
			})
		})
	cmd.Long = cmd.Short + ".\nIt acts under its name, so a later token of the same name takes over its environments."
	flags := cmd.Flags()
	flags.StringVar((*string)(&request.Role), "role", "", "its `ROLE`: "+roleNames)
	flags.VarP(&duration, "duration", "d", "how long it lasts (default 90d)")
	flags.BoolVar(&request.NoExpiry, "no-expiry", false, "have it last until it is revoked")
	flags.BoolVar(&allSpaces, "all-spaces", false, "give it the role in all spaces, not only the current one")
	return cmd
}

func tokenListCommand(a *cli.App) *cobra.Command {
	var allSpaces bool
	cmd := a.Connected("list", "List the tokens that hold in the space", `
  torq token list
  torq token list --all-spaces`,
		func(ctx context.Context, _ []string) error {
			list := a.API.Tokens
			if allSpaces {
				list = a.API.AccountTokens
			}
			tokens, err := list(ctx)
			if err != nil {
				return err
			}
			empty := fmt.Sprintf("No tokens. `%s token create NAME --role ROLE` makes one.", cli.Program())
			return cli.ShowList(a, tokens, empty, view.Tokens)
		})
	cmd.Flags().BoolVar(&allSpaces, "all-spaces", false, "list those of every space")
	return cmd
}

func tokenRevokeCommand(a *cli.App) *cobra.Command {
	var allSpaces bool
	cmd := a.Connected("revoke NAME", "Revoke a token", `
  torq token revoke ci`,
		func(ctx context.Context, args []string) error {
			revoke := a.API.RevokeToken
			if allSpaces {
				revoke = a.API.RevokeAccountToken
			}
			if err := revoke(ctx, args[0]); err != nil {
				return err
			}
			return a.Show(map[string]string{"revoked": args[0]}, func(w io.Writer) {
				fmt.Fprintf(w, "Revoked %s.\n", view.Plain(args[0]))
				if args[0] == access.AdminName {
					fmt.Fprintln(w, "The server's next start writes another to server.json.")
				}
			})
		})
	cmd.Flags().BoolVar(&allSpaces, "all-spaces", false, "look only among the tokens for all spaces")
	return cmd
}

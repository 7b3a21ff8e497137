package accesscmd

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/profile"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func LogoutCommand(a *cli.App) *cobra.Command {
	return cli.Command("logout", "End the saved sign-in, and go back to the local server", `
  torq logout`,
		func(ctx context.Context, _ []string) error {
			saved, _ := profile.Load() // one that is damaged is only removed
			if err := profile.Remove(); err != nil {
				return err
			}
			message := "There was no saved sign-in."
			if saved.URL != "" {
				message = "Signed out of " + view.Plain(saved.URL) + "."
				if err := signOut(ctx, a, saved); cli.HasStatus(err, http.StatusConflict) {
					message += " The token works until an admin revokes it."
				} else if err != nil && !cli.HasStatus(err, http.StatusUnauthorized) {
					a.Warn("the sign-in is forgotten here, but holds on the server until it expires: " + cli.ExplainUnreachable(err).Error())
				}
			}
			return a.Show(map[string]string{"signed_out": saved.URL}, func(w io.Writer) { fmt.Fprintln(w, message) })
		})
}

func signOut(ctx context.Context, a *cli.App, saved profile.Profile) error {
	config, err := a.ChooseServer(ctx, saved.URL, "", saved)
	if err != nil {
		return err
	}
	config.Token = saved.Token
	api, err := client.New(config)
	if err != nil {
		return err
	}
	return api.SignOut(ctx)
}

// identityReport is what `login` and `whoami` print as JSON.
type identityReport struct {
	wire.Identity
	URL   string `json:"url"`
	Space string `json:"space"`
}

func WhoamiCommand(a *cli.App) *cobra.Command {
	return a.Connected("whoami", "Say who you are, on which server, and with which roles", `
  torq whoami`,
		func(ctx context.Context, _ []string) error {
			identity, err := a.API.Identity(ctx)
			if err != nil {
				return err
			}
			here := identityReport{identity, a.API.URL(), a.API.Space()}
			return a.Show(here, func(w io.Writer) { describeCaller(w, here) })
		})
}

func describeCaller(w io.Writer, here identityReport) {
	fmt.Fprintf(w, "You are %s at %s\n", view.Plain(here.Name), view.Plain(here.URL))
	view.Table(w, "  ", slices.DeleteFunc([][]string{
		{"Email", view.Plain(here.Email)},
		{"Groups", view.Plain(strings.Join(here.Groups, ", "))},
		{"Roles", view.Roles(here.Roles)},
		{"Space", view.Plain(here.Space)},
	}, func(row []string) bool { return row[1] == "" }))
}

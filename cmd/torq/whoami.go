package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// identityReport is what `login` and `whoami` print as JSON.
type identityReport struct {
	wire.Identity
	URL   string `json:"url"`
	Space string `json:"space"`
}

func (a *app) whoamiCommand() *cobra.Command {
	return a.connected("whoami", "Say who you are, on which server, and with which roles", `
  torq whoami`,
		func(ctx context.Context, api *client.Client, _ []string) error {
			identity, err := api.Identity(ctx)
			if err != nil {
				return err
			}
			here := identityReport{identity, api.URL(), api.Space()}
			return show(a, here, func(w io.Writer) { describeCaller(w, here) })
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

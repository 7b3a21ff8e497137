package main

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/profile"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) logoutCommand() *cobra.Command {
	return command("logout", "End the saved sign-in, and go back to the local server", `
  torq logout`,
		func(ctx context.Context, _ []string) error {
			saved, _ := profile.Load() // one that is damaged is only removed
			if err := profile.Remove(); err != nil {
				return err
			}
			said := "There was no saved sign-in."
			if saved.URL != "" {
				said = "Signed out of " + view.Plain(saved.URL) + "."
				if err := a.signOut(ctx, saved); refusedWith(err, http.StatusConflict) {
					said += " The token works until an admin revokes it."
				} else if err != nil && !refusedWith(err, http.StatusUnauthorized) {
					view.Warning(a.stderr, "the sign-in is forgotten here, but holds on the server until it expires: "+explainUnreachable(err).Error())
				}
			}
			return show(a, map[string]string{"signed_out": saved.URL}, func(w io.Writer) { fmt.Fprintln(w, said) })
		})
}

func (a *app) signOut(ctx context.Context, saved profile.Profile) error {
	if err := a.checkPlainHTTP(saved.URL, saved); err != nil {
		return err
	}
	config, err := firstToAnswer(ctx, saved.URL, func(url string) (client.Config, error) {
		web, err := newHTTPClient(saved.CACert)
		return client.Config{URL: url, Token: saved.Token, HTTP: web}, err
	})
	if err != nil {
		return err
	}
	api, err := client.New(config)
	if err != nil {
		return err
	}
	return api.SignOut(ctx)
}

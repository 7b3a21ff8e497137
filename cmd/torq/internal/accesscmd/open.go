package accesscmd

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// openerTimeout is how long an opener has to fail. Some stay for as long as the browser that they started.
const openerTimeout = 2 * time.Second

func OpenCommand(a *cli.App) *cobra.Command {
	var printOnly bool
	cmd := a.Connected("open", "Open the web pages, signed in", `
  torq open
  torq open --print`,
		func(ctx context.Context, api *client.Client, _ []string) error {
			link, err := api.CreateSignInLink(ctx)
			if err != nil {
				return err
			}
			opened := struct {
				URL       string    `json:"url"`
				ExpiresAt time.Time `json:"expires_at"`
			}{strings.TrimRight(api.URL(), "/") + "/login/" + url.PathEscape(link.Secret), link.ExpiresAt}
			if api.Space() != "default" {
				opened.URL += "?next=" + url.QueryEscape("/spaces/"+url.PathEscape(api.Space())+"/catalog")
			}
			if !printOnly {
				if err := openBrowser(opened.URL); err != nil {
					view.Warning(a.Stderr, fmt.Sprintf("cannot open a browser (%v); open this link yourself", err))
					printOnly = true
				}
			}
			return cli.Show(a, opened, func(w io.Writer) {
				if printOnly {
					fmt.Fprintln(w, opened.URL)
				} else {
					fmt.Fprintf(a.Stderr, "Opened %s in your browser. If nothing appears, `torq open --print` prints a link.\n", api.URL())
				}
			})
		})
	cmd.Long = cmd.Short + ".\nThe link works once, within two minutes. Its session has your token's rights, and ends with that token."
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the link, and open no browser")
	return cmd
}

func openBrowser(link string) error {
	opener := exec.Command("xdg-open", link)
	if runtime.GOOS == "darwin" {
		opener = exec.Command("open", link)
	}
	opener.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TORQ_") })
	if err := opener.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- opener.Wait() }()
	select {
	case err := <-exited:
		return err
	case <-time.After(openerTimeout):
		return nil
	}
}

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

	"github.com/torq-env/torq/cmd/torq/internal/cli"
)

// openerTimeout is how long to wait for xdg-open to fail. It may run for as long as the browser does.
const openerTimeout = 2 * time.Second

func OpenCommand(a *cli.App) *cobra.Command {
	var printOnly bool
	cmd := a.Connected("open", "Open the web pages, signed in", `
  torq open
  torq open --print`,
		func(ctx context.Context, _ []string) error {
			link, err := a.API.CreateSignInLink(ctx)
			if err != nil {
				return err
			}
			opened := struct {
				URL       string    `json:"url"`
				ExpiresAt time.Time `json:"expires_at"`
			}{strings.TrimRight(a.API.URL(), "/") + "/login/" + url.PathEscape(link.Secret), link.ExpiresAt}
			if a.API.Space() != "default" {
				opened.URL += "?next=" + url.QueryEscape("/spaces/"+url.PathEscape(a.API.Space())+"/catalog")
			}
			if !printOnly {
				if err := openBrowser(opened.URL); err != nil {
					a.Warn(fmt.Sprintf("cannot open a browser (%v); open this link yourself", err))
					printOnly = true
				}
			}
			return a.Show(opened, func(w io.Writer) {
				if printOnly {
					fmt.Fprintln(w, opened.URL)
				} else {
					a.Notef("Opened %s in your browser. If nothing appears, `torq open --print` prints a link.\n", a.API.URL())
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

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/local"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// serverReport is what `server status` and `server stop` print as JSON.
type serverReport struct {
	Running bool   `json:"running"`
	URL     string `json:"url,omitempty"`
	*wire.Server
}

func (a *app) serverStatusCommand() *cobra.Command {
	cmd := command("status", "Say whether the server is running, and what it has in hand", `
  torq server status`,
		func(ctx context.Context, _ []string) error {
			report, err := a.findServer(ctx)
			if errors.Is(err, local.ErrNotRunning) {
				return errors.Join(&exitError{status: exitFailed}, show(a, report, func(w io.Writer) {
					fmt.Fprintln(w, "The local server is not running. Any command that needs it starts it.")
				}))
			} else if err != nil {
				return explainUnreachable(err)
			}
			return show(a, report, func(w io.Writer) { describeServer(w, report) })
		})
	cmd.Long = cmd.Short + ".\nIt exits with 1 if none is running, and never starts one."
	return cmd
}

func (a *app) findServer(ctx context.Context) (serverReport, error) {
	if !a.isLocal() {
		api, err := a.connect(ctx)
		if err != nil {
			return serverReport{}, err
		}
		status, err := api.Server(ctx)
		return serverReport{true, api.URL(), &status}, err
	}
	h, err := home.Find()
	if err != nil {
		return serverReport{}, err
	}
	server, err := local.Find(ctx, h)
	if err != nil {
		return serverReport{}, err
	}
	return serverReport{true, server.Address.URL, &server.Status}, nil
}

func describeServer(w io.Writer, report serverReport) {
	state := "running"
	if report.Stopping {
		state = "stopping"
	}
	fmt.Fprintf(w, "The server is %s at %s\n", state, view.Plain(report.URL))
	view.Table(w, "  ", [][]string{
		{"Version", view.Plain(report.Version)},
		{"Process", fmt.Sprint(report.PID)},
		{"Started", view.Moment(report.StartedAt, time.Now())},
		{"In hand", view.Count(len(report.Environments), "live environment") + ", " + view.Count(report.Runs, "run")},
	})
}

package servercmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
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

func statusCommand(a *cli.App) *cobra.Command {
	cmd := cli.Command("status", "Say whether the server is running, and what it has in hand", `
  torq server status`,
		func(ctx context.Context, _ []string) error {
			report, err := findServer(ctx, a)
			if errors.Is(err, local.ErrNotRunning) {
				return errors.Join(cli.Exit(cli.ExitFailed, nil), a.Show(report, func(w io.Writer) {
					fmt.Fprintln(w, "The local server is not running. Any command that needs it starts it.")
				}))
			} else if err != nil {
				return cli.ExplainUnreachable(err)
			}
			return a.Show(report, func(w io.Writer) { describeServer(w, report) })
		})
	cmd.Long = cmd.Short + ".\nIt exits with 1 if none is running, and never starts one."
	return cmd
}

func findServer(ctx context.Context, a *cli.App) (serverReport, error) {
	if a.IsLocal() {
		server, err := cli.FindLocalServer(ctx)
		if err != nil {
			return serverReport{}, err
		}
		return serverReport{true, server.Address.URL, &server.Status}, nil
	}
	if err := a.Connect(ctx); err != nil {
		return serverReport{}, err
	}
	status, err := a.API.Server(ctx)
	return serverReport{true, a.API.URL(), &status}, err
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
		{"Started", view.Time(report.StartedAt, time.Now())},
		{"In hand", view.Count(len(report.Environments), "live environment") + ", " + view.Count(report.Runs, "run")},
	})
}

func stopCommand(a *cli.App) *cobra.Command {
	return cli.Command("stop", "Stop this machine's server, once its runs have finished", `
  torq server stop`,
		func(ctx context.Context, _ []string) error {
			status, err := stopServer(ctx, a)
			if errors.Is(err, local.ErrNotRunning) {
				return a.Show(serverReport{}, func(w io.Writer) { fmt.Fprintln(w, "The local server is not running.") })
			} else if err != nil {
				return err
			}
			return a.Show(serverReport{Server: &status}, func(w io.Writer) { describeStop(w, status) })
		})
}

// stopServer goes by $TORQ_HOME alone, so that a URL in the shell never stops a team's server.
func stopServer(ctx context.Context, a *cli.App) (wire.Server, error) {
	h, err := home.Find()
	if err != nil {
		return wire.Server{}, err
	}
	server, err := local.Find(ctx, h)
	if url := a.Config().URL; url != "" && url != server.Address.URL {
		return wire.Server{}, fmt.Errorf("only the server of %s can be stopped from here, not the one at %s; unset TORQ_URL", h, url)
	} else if err != nil {
		return wire.Server{}, err
	}
	return local.Stop(ctx, h, server, wire.StopRequest{}, func(status wire.Server) {
		if status.RunsHere > 0 {
			a.Notef("Waiting for %s to finish.\n", view.Count(status.RunsHere, "run"))
		}
	})
}

func describeStop(w io.Writer, status wire.Server) {
	fmt.Fprintln(w, "The server has stopped.")
	if status.RunsElsewhere > 0 {
		fmt.Fprintf(w, "It did not wait for %s on other agents. Those carry on, and report once it is back.\n", view.Count(status.RunsElsewhere, "run"))
	}
	var rows [][]string
	for _, env := range status.Environments {
		due := "no expiry"
		if env.ExpiresAt != nil {
			due = "due at " + view.Time(*env.ExpiresAt, time.Now())
		}
		if env.Status == wire.Launching || env.Status == wire.Ending {
			due += "; what it had not begun is paused"
		}
		rows = append(rows, []string{view.Plain(env.Name), view.Plain(string(env.Status)), due})
	}
	if len(rows) > 0 {
		until := "it is started again"
		if status.Local {
			until = "a torq command starts it again"
		}
		fmt.Fprintf(w, "These environments had not ended, and will not expire until %s:\n", until)
		view.Table(w, "  ", rows)
	}
}

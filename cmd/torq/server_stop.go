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

func (a *app) serverStopCommand() *cobra.Command {
	return command("stop", "Stop this machine's server, once its runs have finished", `
  torq server stop`,
		func(ctx context.Context, _ []string) error {
			status, err := a.stopServer(ctx)
			if errors.Is(err, local.ErrNotRunning) {
				return show(a, serverReport{}, func(w io.Writer) { fmt.Fprintln(w, "The local server is not running.") })
			} else if err != nil {
				return err
			}
			return show(a, serverReport{Server: &status}, func(w io.Writer) { describeStop(w, status) })
		})
}

// stopServer goes by $TORQ_HOME alone, so that a URL in the shell never stops a team's server.
func (a *app) stopServer(ctx context.Context) (wire.Server, error) {
	h, err := home.Find()
	if err != nil {
		return wire.Server{}, err
	}
	server, err := local.Find(ctx, h)
	if url := a.config().URL; url != "" && url != server.Address.URL {
		return wire.Server{}, fmt.Errorf("only the server of %s can be stopped from here, not the one at %s; unset TORQ_URL", h, url)
	} else if err != nil {
		return wire.Server{}, err
	}
	return local.Stop(ctx, h, server, wire.StopRequest{}, func(status wire.Server) {
		if status.RunsHere > 0 {
			fmt.Fprintf(a.stderr, "Waiting for %s to finish.\n", view.Count(status.RunsHere, "run"))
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
			due = "due at " + view.Moment(*env.ExpiresAt, time.Now())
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

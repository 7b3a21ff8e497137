package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// logWait is how many seconds one request waits for more of a log.
const logWait = 25

func (a *app) envLogsCommand() *cobra.Command {
	var follow bool
	cmd := a.connected("logs ENV [GRAIN]", "Print what the tools and hooks wrote, secrets masked", `
  torq env logs demo
  torq env logs demo database -f`,
		func(ctx context.Context, api *client.Client, args []string) error {
			env, err := api.Environment(ctx, args[0])
			if err != nil {
				return err
			}
			return a.printLog(ctx, api, env, optional(args, 1), follow)
		})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the launch or teardown is over")
	return cmd
}

func (a *app) printLog(ctx context.Context, api *client.Client, env wire.Environment, grain string, follow bool) error {
	params := wire.GetLogParams{Grain: grain}
	if follow {
		params.Wait = logWait
	}
	log := &view.Log{Out: a.stdout}
	defer log.Close()
	for name := range env.Grains {
		if grain == "" {
			log.Width = max(log.Width, len([]rune(name)))
		}
	}
	entries := []wire.LogEntry{}
	for {
		var page wire.Log
		err := a.retryWhileDown(ctx, &api, func() {}, func() (err error) {
			page, err = api.Log(ctx, env.ID, params)
			return err
		})
		if err != nil && !errors.Is(err, context.Canceled) {
			return err
		}
		for _, entry := range page.Entries {
			if a.output == formatJSON {
				entries = append(entries, entry)
			} else {
				log.Write(entry)
			}
		}
		if params.After = page.Next; len(page.Entries) == 0 && (!follow || !page.Busy) {
			return errors.Join(err, show(a, entries, func(io.Writer) {}))
		}
	}
}

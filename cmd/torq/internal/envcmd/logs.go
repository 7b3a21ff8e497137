package envcmd

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// logWait is how many seconds one request waits for more of a log.
const logWait = 25

func logsCommand(a *cli.App) *cobra.Command {
	var follow bool
	cmd := a.Connected("logs ENV [GRAIN]", "Print what the tools and hooks wrote, secrets masked", `
  torq env logs demo
  torq env logs demo database -f`,
		func(ctx context.Context, args []string) error {
			env, err := a.API.Environment(ctx, args[0])
			if err != nil {
				return err
			}
			return printLog(ctx, a, env, cli.OptionalArg(args, 1), follow)
		})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the launch or teardown is over")
	return cmd
}

func printLog(ctx context.Context, a *cli.App, env wire.Environment, grain string, follow bool) error {
	params := wire.GetLogParams{Grain: grain}
	if follow {
		params.Wait = logWait
	}
	if a.Output == cli.FormatJSON {
		// An interrupt still leaves a whole array.
		var interrupt error
		err := cli.PrintJSONList(a, func(add func(wire.LogEntry) error) error {
			err := readLog(ctx, a, env.ID, params, add)
			if errors.Is(err, context.Canceled) {
				interrupt, err = err, nil
			}
			return err
		})
		return errors.Join(interrupt, err)
	}
	log := &view.Log{Out: a.Stdout}
	defer log.Close()
	if grain == "" {
		for name := range env.Grains {
			log.Width = max(log.Width, len([]rune(name)))
		}
	}
	return readLog(ctx, a, env.ID, params, func(entry wire.LogEntry) error {
		log.Write(entry)
		return nil
	})
}

// readLog passes each entry to take. With params.Wait, it continues while the environment is busy.
func readLog(ctx context.Context, a *cli.App, id string, params wire.GetLogParams, take func(wire.LogEntry) error) error {
	for {
		var page wire.Log
		err := retryWhileDown(ctx, a, func() {}, func() (err error) {
			page, err = a.API.Log(ctx, id, params)
			return err
		})
		for i := 0; i < len(page.Entries) && err == nil; i++ {
			err = take(page.Entries[i])
		}
		params.After = page.Next
		if err != nil || len(page.Entries) == 0 && (params.Wait == 0 || !page.Busy) {
			return err
		}
	}
}

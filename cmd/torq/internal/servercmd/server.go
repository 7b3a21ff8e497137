// Package servercmd is `torq server`: running a server, and the upkeep of its database.
package servercmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/server"
	"github.com/torq-env/torq/grain/sandbox"
)

func New(a *cli.App) *cobra.Command {
	var options serverOptions
	cmd := cli.Command("server", "Run a server in the foreground", `
  torq server --listen 127.0.0.1:7878
  torq server --listen :443 --tls-cert cert.pem --tls-key key.pem --public-url https://torq.example.com
  torq server status`,
		func(ctx context.Context, _ []string) error { return serve(ctx, a, options) })
	cmd.Long = cmd.Short + `, with its records in $TORQ_HOME, or in the PostgreSQL of $TORQ_DATABASE_URL.
Its address and admin token are in server.json in $TORQ_HOME.
Commands start a local server by themselves, so you need this only to share one, or to supervise it.
The built-in agent confines its runs. Where the kernel cannot, the server needs --no-agent or --no-sandbox.

An interrupt stops it once its built-in agent's runs have finished. A second interrupts those too; they resume at the
next start. Runs on other agents go on.`
	cmd.Args = cli.NoSuchCommand
	options.addFlags(cmd.Flags())
	cmd.AddCommand(statusCommand(a), stopCommand(a), backupCommand(a), restoreCommand(a), rotateKeyCommand(a),
		rotateIssuerKeyCommand(a))
	return cmd
}

func serve(ctx context.Context, a *cli.App, options serverOptions) error {
	config, err := options.config(a.AllowsPlainHTTP())
	if err != nil {
		return cli.Usage(err)
	}
	log := config.Log
	if config.Home, config.Binary, config.Tools, err = cli.FindMachine(); err != nil {
		return err
	}
	config.Ready = func(address home.Address) {
		log.Info("listening", "url", address.URL, "home", config.Home, "version", cli.Version())
		if a.Output == cli.FormatJSON {
			_ = a.PrintJSON(serverReport{Running: true, URL: address.URL})
		}
	}

	err = cli.DrainOnSignal(ctx, log, func(serving, running context.Context) error { return server.Run(serving, running, config) })
	if reason, unable := errors.AsType[sandbox.Unsupported](err); unable {
		return cli.Usage(fmt.Errorf("the built-in agent cannot confine its runs, since %w. Any blueprint could then read the database and its key. "+
			"Start the server with --no-agent and run agents elsewhere, or accept that with --no-sandbox", reason))
	}
	return err
}

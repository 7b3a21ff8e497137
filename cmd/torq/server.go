package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/server"
	"github.com/torq-env/torq/grain/sandbox"
)

func (a *app) serverCommand() *cobra.Command {
	var options serverOptions
	cmd := command("server", "Run a server in the foreground", `
  torq server --listen 127.0.0.1:7878
  torq server --listen :443 --tls-cert cert.pem --tls-key key.pem --public-url https://torq.example.com
  torq server status`,
		func(ctx context.Context, _ []string) error { return a.serve(ctx, options) })
	cmd.Long = cmd.Short + `, with its records in $TORQ_HOME, or in the PostgreSQL of $TORQ_DATABASE_URL.
Its address and admin token are in server.json in $TORQ_HOME.
Commands start a local server by themselves, so you need this only to share one, or to supervise it.
The built-in agent confines its runs. Where the kernel cannot, the server needs --no-agent or --no-sandbox.

An interrupt stops it once its built-in agent's runs have finished. A second interrupts those too; they resume at the
next start. Runs on other agents go on.`
	cmd.Args = noSuchCommand
	options.addFlags(cmd.Flags())
	cmd.AddCommand(a.serverStatusCommand(), a.serverStopCommand(), a.serverBackupCommand(), a.serverRestoreCommand(), a.serverRotateKeyCommand(),
		a.serverRotateIssuerKeyCommand())
	return cmd
}

func (a *app) serve(ctx context.Context, options serverOptions) error {
	config, err := options.config(a.allowsPlainHTTP())
	if err != nil {
		return usage(err)
	}
	log := config.Log
	if config.Home, config.Binary, config.Tools, err = findMachine(); err != nil {
		return err
	}
	config.Ready = func(address home.Address) {
		log.Info("listening", "url", address.URL, "home", config.Home, "version", version())
		if a.output == formatJSON {
			_ = printJSON(a, serverReport{Running: true, URL: address.URL})
		}
	}

	err = drainOnSignal(ctx, log, func(serving, running context.Context) error { return server.Run(serving, running, config) })
	if reason, unable := errors.AsType[sandbox.Unsupported](err); unable {
		return usage(fmt.Errorf("the built-in agent cannot confine its runs, since %w. Any blueprint could then read the database and its key. "+
			"Start the server with --no-agent and run agents elsewhere, or accept that with --no-sandbox", reason))
	}
	return err
}

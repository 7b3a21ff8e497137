package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/server"
	"github.com/torq-env/torq/engine"
)

const (
	defaultListen = "127.0.0.1:7878"
	// localIdleExit is how long the local server stays with nothing to do.
	localIdleExit = 10 * time.Minute
	minLease      = time.Second
	minSyncEvery  = time.Second
)

type serverOptions struct {
	listen, publicURL string
	lease, syncEvery  durationFlag
	maxRuns           int
	noAgent, local    bool
}

func (a *app) serverCommand() *cobra.Command {
	var options serverOptions
	cmd := command("server", "Run a server in the foreground", `
  torq server --listen 127.0.0.1:7878
  torq server status`,
		func(ctx context.Context, _ []string) error { return a.serve(ctx, options) })
	cmd.Long = cmd.Short + `, with its records in $TORQ_HOME. Its address and admin token are in server.json there.
Commands start a local server by themselves, so you need this only to share one, or to supervise it.

An interrupt stops it once its runs have finished. A second interrupts those too; they resume at the next start.`
	cmd.Args = noSuchCommand
	flags := cmd.Flags()
	flags.StringVar(&options.listen, "listen", defaultListen, "the `ADDRESS` to listen on")
	flags.Var(&options.lease, "lease", "how long an agent may stay silent before its run is in doubt (default "+engine.DefaultLease.String()+")")
	flags.StringVar(&options.publicURL, "public-url", "", "the `URL` at which others reach the server (default: the one it listens on)")
	flags.Var(&options.syncEvery, "sync-every", "how often repositories are synced (default "+engine.DefaultSyncEvery.String()+")")
	flags.IntVar(&options.maxRuns, "max-runs", server.DefaultMaxRuns, "how many runs the built-in agent carries out at once")
	flags.BoolVar(&options.noAgent, "no-agent", false, "run no built-in agent")
	flags.BoolVar(&options.local, "local", false, "be the server that commands start on demand")
	flags.Lookup("local").Hidden = true
	cmd.AddCommand(a.serverStatusCommand(), a.serverStopCommand())
	return cmd
}

func (a *app) serve(ctx context.Context, options serverOptions) error {
	if options.maxRuns < 1 || options.lease.text != "" && options.lease.value < minLease {
		return usage(fmt.Errorf("--max-runs must be at least 1, and --lease at least %s", minLease))
	}
	if options.syncEvery.text != "" && options.syncEvery.value < minSyncEvery {
		return usage(fmt.Errorf("--sync-every must be at least %s", minSyncEvery))
	}
	publicURL, err := parsePublicURL(options.publicURL)
	if err != nil {
		return usage(err)
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	config := server.Config{
		Listen: options.listen, PublicURL: publicURL, Lease: options.lease.value, SyncEvery: options.syncEvery.value,
		MaxRuns: options.maxRuns, Log: log,
	}
	if options.noAgent {
		config.MaxRuns = 0
	}
	if options.local {
		config.Listen, config.IdleExit = "127.0.0.1:0", localIdleExit
	}
	var homeErr, binaryErr, toolsErr error
	config.Home, homeErr = home.Find()
	config.Binary, binaryErr = ownBinary()
	config.Tools, toolsErr = openTools()
	if err := errors.Join(homeErr, binaryErr, toolsErr); err != nil {
		return err
	}
	config.Ready = func(address home.Address) {
		log.Info("listening", "url", address.URL, "home", config.Home, "version", version())
		if a.output == formatJSON {
			_ = printJSON(a, serverReport{Running: true, URL: address.URL})
		}
	}

	// A server whose terminal or log reader has gone must still stop with care.
	ctx, stopOnHangUp := signal.NotifyContext(ctx, hangUps()...)
	defer stopOnHangUp()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	running, interruptRuns := context.WithCancel(context.WithoutCancel(ctx))
	defer interruptRuns()
	defer context.AfterFunc(ctx, func() {
		again, stop := signal.NotifyContext(running, os.Interrupt, syscall.SIGTERM)
		defer stop()
		log.Info("stopping once the runs under way have finished; interrupt again to interrupt them")
		<-again.Done()
		interruptRuns()
	})()
	return server.Run(ctx, running, config)
}

func parsePublicURL(text string) (string, error) {
	parsed, err := url.Parse(text)
	if text != "" && (err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" ||
		parsed.User != nil || strings.ContainsAny(text, "?#")) {
		return "", errors.New("--public-url must be like https://torq.example.com, with no user, query or fragment")
	}
	return strings.TrimRight(text, "/"), nil
}

// hangUps leaves a hang-up ignored under nohup. The list is never empty, which would mean every signal.
func hangUps() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGHUP}
}

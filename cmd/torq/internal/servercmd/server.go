// Package servercmd is `torq server`: running a server, and the upkeep of its database.
package servercmd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spf13/pflag"
	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/server"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/catalog"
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

const (
	defaultListen = "127.0.0.1:7878"
	// localIdleExit is how long the local server stays with nothing to do.
	localIdleExit = 10 * time.Minute
	minLease      = time.Second
	minSyncEvery  = time.Second
)

type serverOptions struct {
	listen, publicURL, tlsCert, tlsKey string
	lease, syncEvery, stopDelay        cli.DurationFlag
	retention                          retentionFlag
	maxRuns                            int
	noAgent, noSandbox, local          bool
	cli.LogOptions
}

func (o *serverOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.listen, "listen", defaultListen, "the `ADDRESS` to listen on")
	flags.StringVar(&o.publicURL, "public-url", "", "the `URL` at which others reach the server (default: the one it listens on)")
	flags.StringVar(&o.tlsCert, "tls-cert", "", "speak HTTPS, with the certificate chain in this PEM `FILE`")
	flags.StringVar(&o.tlsKey, "tls-key", "", "the PEM `FILE` with that certificate's key")
	flags.Var(&o.lease, "lease", "how long an agent may stay silent before its run is in doubt (default "+blueprint.FormatDuration(engine.DefaultLease)+")")
	flags.Var(&o.syncEvery, "sync-every", "how often repositories are synced (default "+blueprint.FormatDuration(catalog.DefaultSyncEvery)+")")
	flags.Var(&o.retention, "retention", "how long ended environments keep their logs, plans and sources, or forever (default: as last set, at first "+
		blueprint.FormatDuration(engine.DefaultRetention)+")")
	flags.Var(&o.stopDelay, "stop-delay", "on a stop, go on serving at least this long after /readyz has turned 503")
	flags.IntVar(&o.maxRuns, "max-runs", server.DefaultMaxRuns, "how many runs the built-in agent carries out at once")
	flags.BoolVar(&o.noAgent, "no-agent", false, "run no built-in agent")
	flags.BoolVar(&o.noSandbox, "no-sandbox", false, cli.NoSandboxUsage)
	flags.BoolVar(&o.local, "local", false, "be the server that commands start on demand")
	flags.Lookup("local").Hidden = true
	o.AddLogFlags(flags)
}

func (o *serverOptions) config(allowsPlainHTTP bool) (server.Config, error) {
	config := server.Config{Listen: o.listen, Lease: o.lease.Value, SyncEvery: o.syncEvery.Value, StopDelay: o.stopDelay.Value, MaxRuns: o.maxRuns}
	if o.maxRuns < 1 || o.lease.Text != "" && o.lease.Value < minLease {
		return config, fmt.Errorf("--max-runs must be at least 1, and --lease at least %s", minLease)
	}
	if o.syncEvery.Text != "" && o.syncEvery.Value < minSyncEvery {
		return config, fmt.Errorf("--sync-every must be at least %s", minSyncEvery)
	}
	config.Retention, config.NoSandbox = o.retention.Value, o.noSandbox
	if o.noAgent {
		config.MaxRuns = 0
	}
	if o.local {
		config.Listen, config.IdleExit = "127.0.0.1:0", localIdleExit
	}
	var urlErr, certificateErr, logErr error
	config.PublicURL, urlErr = parsePublicURL(o.publicURL)
	config.Certificate, certificateErr = o.certificate()
	config.Log, logErr = o.Logger()
	err := errors.Join(urlErr, certificateErr, logErr)
	if err == nil && o.tlsKey != "" {
		config.KeyFile, err = filepath.Abs(o.tlsKey)
	} else if err == nil && !allowsPlainHTTP {
		err = checkPlainListen(config)
	}
	return config, err
}

// checkPlainListen is for a server without a certificate. An https public URL says that a proxy ends TLS for it.
func checkPlainListen(config server.Config) error {
	address, err := net.ResolveTCPAddr("tcp", config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	} else if address.IP.IsLoopback() || strings.HasPrefix(strings.ToLower(config.PublicURL), "https:") {
		return nil
	}
	return fmt.Errorf("--listen %s would serve plain HTTP beyond loopback, where tokens and secrets cross the network in clear; "+
		"give --tls-cert and --tls-key, or the https --public-url of a TLS proxy in front, or allow it with --insecure-http", config.Listen)
}

func (o *serverOptions) certificate() (*tls.Certificate, error) {
	if o.tlsCert == "" && o.tlsKey == "" {
		return nil, nil
	} else if o.tlsCert == "" || o.tlsKey == "" {
		return nil, errors.New("--tls-cert and --tls-key go together; give both")
	}
	certificate, err := tls.LoadX509KeyPair(o.tlsCert, o.tlsKey)
	if err != nil {
		return nil, fmt.Errorf("read --tls-cert and --tls-key: %w", err)
	}
	return &certificate, nil
}

func parsePublicURL(text string) (string, error) {
	parsed, err := url.Parse(text)
	if text != "" && (err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" ||
		parsed.User != nil || strings.ContainsAny(text, "?#")) {
		return "", errors.New("--public-url must be like https://torq.example.com, with no user, query or fragment")
	}
	return strings.TrimRight(text, "/"), nil
}

// retentionFlag is a duration, or forever.
type retentionFlag struct{ cli.DurationFlag }

func (r *retentionFlag) Set(text string) error {
	if text == "forever" {
		r.Text, r.Value = text, engine.Forever
	} else if r.DurationFlag.Set(text) != nil || r.Value < engine.MinRetention {
		return errors.New("use a duration from 1h to 53w, such as 90d, or forever")
	}
	return nil
}

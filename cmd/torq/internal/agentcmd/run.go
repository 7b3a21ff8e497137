package agentcmd

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/link"
	"github.com/torq-env/torq/cmd/torq/internal/profile"
	"github.com/torq-env/torq/cmd/torq/internal/remote"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/grain"
)

func runCommand(a *cli.App) *cobra.Command {
	self := grain.Presence{Process: rand.Text(), Version: cli.Version()}
	var logs cli.LogOptions
	var noSandbox bool
	cmd := cli.Command("run", "Run one process of an agent, in the foreground", `
  export TORQ_URL=https://torq-1.example.com,https://torq-2.example.com TORQ_TOKEN=...
  torq agent run --name eu-prod --label aws --max-runs 4`,
		func(ctx context.Context, _ []string) error { return runAgent(ctx, a, self, logs, noSandbox) })
	cmd.Long = cmd.Short + `, with the token from ` + "`torq agent create`" + ` in TORQ_TOKEN.
It only connects outbound. Its runs inherit its environment, less that token. Processes with one name form a pool.
Runs are confined where the kernel can do that; where it cannot, the agent runs all the same, and says so.

An interrupt stops it once its runs have finished. A second interrupts those too.`
	flags := cmd.Flags()
	flags.StringVar(&self.Agent, "name", "", "the agent's `NAME`")
	flags.StringSliceVar(&self.Labels, "label", nil, "a `LABEL` for selectors to match (default: those fixed for its token)")
	flags.IntVar(&self.MaxRuns, "max-runs", remote.DefaultMaxRuns, "how many runs it carries out at once")
	flags.BoolVar(&noSandbox, "no-sandbox", false, cli.NoSandboxUsage)
	logs.AddLogFlags(flags)
	return cmd
}

func runAgent(ctx context.Context, a *cli.App, self grain.Presence, logs cli.LogOptions, noSandbox bool) error {
	// The profile's token is a person's, so an agent never uses it.
	token := a.Config().Token
	switch {
	case self.Agent == "":
		return cli.Usagef("--name is missing; give the name from `torq agent create`")
	case self.MaxRuns < 1:
		return cli.Usagef("--max-runs must be at least 1")
	case token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return cli.Usagef("set TORQ_TOKEN to the token that `torq agent create %s` printed", view.Quote(self.Agent))
	case a.TokenFlag != "":
		return fmt.Errorf("cannot take --token off the command line, where runs could read it; set TORQ_TOKEN instead: %w", restartWithTokenInEnvironment(token))
	}
	log, err := logs.Logger()
	if err != nil {
		return cli.Usage(err)
	}
	config := remote.Config{Log: log, NoSandbox: noSandbox, Link: &link.Link{Token: token, Self: self}}
	if config.Home, config.Binary, config.Tools, err = cli.FindMachine(); err != nil {
		return err
	} else if err := pointAtServers(ctx, a, config.Link, config.Home); err != nil {
		return err
	}
	config.Ready = func(welcome grain.Welcome) {
		if a.Output == cli.FormatJSON {
			_ = a.PrintJSON(map[string]string{"name": self.Agent, "space": welcome.Space})
		}
	}
	return cli.DrainOnSignal(ctx, log, func(claiming, running context.Context) error { return remote.Run(claiming, running, config) })
}

// restartWithTokenInEnvironment replaces this process, since a run can read any command line. It returns only if it fails.
func restartWithTokenInEnvironment(token string) error {
	args := slices.Clone(os.Args)
	for i := 1; i < len(args); i++ {
		if os.Args[i-1] == "--token" {
			args[i] = ""
		} else if strings.HasPrefix(args[i], "--token=") {
			args[i] = "--token="
		}
	}
	self, err := os.Executable()
	if err := errors.Join(err, os.Setenv("TORQ_TOKEN", token)); err != nil {
		return err
	}
	return syscall.Exec(self, args, os.Environ())
}

// pointAtServers points a link at the configured servers, or at the local one, whose port changes with each start.
func pointAtServers(ctx context.Context, a *cli.App, server *link.Link, h home.Home) error {
	if !a.IsLocal() {
		saved, _ := profile.Load()
		servers, err := link.ParseServers(cmp.Or(a.NamedURL(), saved.URL))
		if err != nil {
			return cli.Usage(err)
		} else if err := a.CheckPlainHTTP(strings.Join(servers, ","), saved); err != nil {
			return err
		}
		caCert, err := a.CACert()
		if err == nil {
			server.Servers = func() []string { return servers }
			server.HTTP, err = cli.NewHTTPClient(cmp.Or(caCert, saved.For(servers[0]).CACert))
		}
		return err
	}
	if err := a.Connect(ctx); err != nil {
		return err
	}
	server.HTTP = http.DefaultClient
	first, err := h.Address()
	server.Servers = func() []string {
		now, _ := h.Address()
		return []string{cmp.Or(now.URL, first.URL)}
	}
	return err
}

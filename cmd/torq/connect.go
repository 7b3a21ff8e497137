package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/local"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// settings are the flags that say which server to use. Each beats its variable.
type settings struct {
	urlFlag, tokenFlag, spaceFlag string
}

func (s *settings) addServerFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.urlFlag, "url", "", "the server's `URL` (default $TORQ_URL, or a local server)")
	flags.StringVar(&s.tokenFlag, "token", "", "the `TOKEN` for that server (default $TORQ_TOKEN)")
	flags.StringVar(&s.spaceFlag, "space", "", "the `SPACE` to work in (default $TORQ_SPACE, or \"default\")")
}

func (s *settings) config() client.Config {
	return client.Config{
		URL:   cmp.Or(s.urlFlag, os.Getenv("TORQ_URL")),
		Token: strings.TrimSpace(cmp.Or(s.tokenFlag, os.Getenv("TORQ_TOKEN"))),
		Space: cmp.Or(s.spaceFlag, os.Getenv("TORQ_SPACE")),
	}
}

func (s *settings) isLocal() bool { return s.config().URL == "" }

// connect returns a client of the configured server, or of the local one, which it starts if need be.
func (a *app) connect(ctx context.Context) (*client.Client, error) {
	config := a.config()
	if a.isLocal() {
		h, err := home.Find()
		if err != nil {
			return nil, err
		}
		binary, err := ownBinary()
		if err != nil {
			return nil, err
		}
		server, err := local.Ensure(ctx, h, binary)
		if err != nil {
			return nil, err
		}
		a.announce(server)
		config.URL, config.Token, config.HTTP = server.Address.URL, server.Address.Token, server.Address.HTTP()
	}
	api, err := client.New(config)
	return api, usage(err)
}

func (a *app) announce(server local.Server) {
	if server.Status.Stopping {
		view.Warning(a.stderr, "the server is stopping once its runs have finished; new work waits for the next command to start it again")
	}
	if !server.Started {
		return
	}
	fmt.Fprintf(a.stderr, "Started the local server at %s (pid %d).\n", server.Address.URL, server.Address.PID)
	for _, env := range server.Status.Overdue {
		view.Warning(a.stderr, fmt.Sprintf("%s is overdue: it expired at %s. Its teardown starts now",
			env.Name, view.Moment(*env.ExpiresAt, server.Status.StartedAt)))
	}
}

// serverAction is the body of a command that needs a server.
type serverAction func(ctx context.Context, api *client.Client, args []string) error

// connected is command for an action that needs a server.
func (a *app) connected(use, short, example string, action serverAction) *cobra.Command {
	return command(use, short, example, func(ctx context.Context, args []string) error {
		api, err := a.connect(ctx)
		if err != nil {
			return err
		}
		return explainUnreachable(action(ctx, api, args))
	})
}

func explainUnreachable(err error) error {
	if call := (*url.Error)(nil); errors.As(err, &call) && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("cannot reach the server: %w; check that it is running, and TORQ_URL", call.Err)
	}
	return err
}

func ownBinary() (home.Binary, error) {
	path, err := os.Executable()
	if err != nil {
		return home.Binary{}, fmt.Errorf("find torq's own binary: %w", err)
	}
	return home.Binary{Path: path, Version: version()}, nil
}

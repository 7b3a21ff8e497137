package cli

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/local"
	"github.com/torq-env/torq/cmd/torq/internal/profile"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/engine/access"
)

// settings are the flags that say which server to use. Each overrides its variable, and that the profile.
type settings struct {
	urlFlag, TokenFlag, spaceFlag, caCertFlag string
	insecureFlag                              bool
}

// LocalURL names the local server, for when a profile names another.
const LocalURL = "local"

// NamedURL is the server that --url or its variable names, if any.
func (s *settings) NamedURL() string { return cmp.Or(s.urlFlag, os.Getenv("TORQ_URL")) }

// Config is what the flags and the variables say, without the profile.
func (s *settings) Config() client.Config {
	config := client.Config{
		Token: strings.TrimSpace(cmp.Or(s.TokenFlag, os.Getenv("TORQ_TOKEN"))),
		Space: cmp.Or(s.spaceFlag, os.Getenv("TORQ_SPACE")),
	}
	if s.NamedURL() != LocalURL {
		config.URL = s.NamedURL()
	}
	return config
}

// IsLocal reports whether commands go to this machine's server. It is false while the profile is damaged, so that work
// meant for a team's server never starts here.
func (s *settings) IsLocal() bool {
	if named := s.NamedURL(); named != "" {
		return named == LocalURL
	}
	saved, err := profile.Load()
	return err == nil && saved.URL == ""
}

// ForegroundServer returns the address of a server that somebody runs in TORQ_HOME, if commands go to it.
func (s *settings) ForegroundServer() (home.Address, bool) {
	h, err := home.Find()
	if err != nil || !s.IsLocal() {
		return home.Address{}, false
	}
	alive, _ := h.InUse()
	address, _ := h.Address()
	return address, alive && address.URL != "" && !address.Local
}

// UsesOnDemandServer reports whether commands go to the local server that they start themselves.
func (s *settings) UsesOnDemandServer() bool {
	_, foreground := s.ForegroundServer()
	return s.IsLocal() && !foreground
}

// Connect points a.API at the configured server, or at the local one, which it starts if need be.
func (a *App) Connect(ctx context.Context) error {
	if a.IsLocal() {
		return a.use(a.ensureLocal(ctx))
	}
	return a.use(a.remote(ctx))
}

// ConnectIfRunning is Connect for a command that starts no server. It fails with local.ErrNotRunning instead.
func (a *App) ConnectIfRunning(ctx context.Context) error {
	if !a.IsLocal() {
		return a.Connect(ctx)
	}
	server, err := FindLocalServer(ctx)
	return a.use(a.configFor(server), err)
}

func (a *App) use(config client.Config, err error) error {
	if err == nil {
		a.API, err = client.New(config)
	}
	return err
}

// FindLocalServer returns the server that runs in TORQ_HOME.
func FindLocalServer(ctx context.Context) (local.Server, error) {
	h, err := home.Find()
	if err != nil {
		return local.Server{}, err
	}
	return local.Find(ctx, h)
}

func (a *App) ensureLocal(ctx context.Context) (client.Config, error) {
	config := a.Config()
	h, err := home.Find()
	if err != nil {
		return config, err
	}
	binary, err := OwnBinary()
	if err != nil {
		return config, err
	}
	server, err := local.Ensure(ctx, h, binary)
	if err != nil {
		return config, err
	}
	a.announce(server)
	return a.configFor(server), nil
}

func (a *App) configFor(server local.Server) client.Config {
	config := a.Config()
	// A given token limits the command to its role. TORQ_TOKEN is ignored if it is not one of torq's, or
	// under --url local, where it is likely another server's.
	if a.TokenFlag == "" && (a.urlFlag != "" || !strings.HasPrefix(config.Token, access.TokenPrefix)) {
		config.Token = server.Address.Token
	}
	config.URL, config.HTTP = server.Address.URL, server.Address.HTTP()
	return config
}

func (a *App) announce(server local.Server) {
	if server.Status.Stopping {
		a.Warn("the server is stopping once its runs have finished; new work waits for the next command to start it again")
	}
	if !server.Started {
		return
	}
	a.Notef("Started the local server at %s (pid %d).\n", server.Address.URL, server.Address.PID)
	for _, env := range server.Status.Overdue {
		a.Warn(fmt.Sprintf("%s is overdue: it expired at %s. Its teardown starts now",
			env.Name, view.Time(*env.ExpiresAt, server.Status.StartedAt)))
	}
}

// ExplainUnreachable adds advice to an error of the network or of TLS, and passes on any other.
func ExplainUnreachable(err error) error {
	if untrusted, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("cannot trust the server: %s; if its CA is a private one, give that with --ca-cert", untrusted.Error())
	}
	if call, ok := errors.AsType[*url.Error](err); ok && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("cannot reach the server: %w; check that it is running, and TORQ_URL or your login", call.Err)
	}
	return err
}

// Package local finds the server of this machine, and starts or replaces it on demand.
//
// The server holds a lock while it lives, so the server.json of a killed one is never trusted. A second lock makes two
// commands that begin together start only one server.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/shell"
)

const (
	pollEvery = 10 * time.Millisecond
	// timeout bounds the wait for a server to start, answer or go.
	timeout = time.Minute
	maxLog  = 8 << 20
)

// ErrNotRunning reports that no server is alive in the folder.
var ErrNotRunning = errors.New("no server is running")

// Server is a server that has answered.
type Server struct {
	Address home.Address
	Status  wire.Server
	// Started is true if this command started it.
	Started bool
}

// Find returns the folder's server, waiting for one that is just starting or stopping. It starts none.
func Find(ctx context.Context, h home.Home) (Server, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		if alive, err := h.InUse(); err != nil {
			return Server{}, fmt.Errorf("look for a server in %s: %w", h, err)
		} else if !alive {
			return Server{}, ErrNotRunning
		}
		server, err := fetchStatus(ctx, h)
		if err == nil {
			return server, nil
		}
		// A local server stops by itself once its token is revoked, so it is waited for.
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusUnauthorized && !server.Address.Local {
			return server, fmt.Errorf("the token in the server.json of %s was revoked; use `torq login %s`, "+
				"or restart the server (pid %d) to have it make another", h, server.Address.URL, server.Address.PID)
		}
		if pause(ctx) != nil {
			return server, fmt.Errorf("the server of %s (pid %d) does not answer: %w", h, server.Address.PID, err)
		}
	}
}

func fetchStatus(ctx context.Context, h home.Home) (server Server, err error) {
	if server.Address, err = h.Address(); err != nil {
		return server, err
	}
	api, err := server.client()
	if err == nil {
		server.Status, err = api.Server(ctx)
	}
	return server, err
}

func (s Server) client() (*client.Client, error) {
	return client.New(client.Config{URL: s.Address.URL, Token: s.Address.Token, HTTP: s.Address.HTTP()})
}

// Ensure returns a server that is no older than this binary, unless an older one has runs in flight.
func Ensure(ctx context.Context, h home.Home, binary home.Binary) (Server, error) {
	if err := h.Create(); err != nil {
		return Server{}, err
	}
	release, err := h.LockStart(ctx)
	if err != nil {
		return Server{}, err
	}
	defer release() //nolint:errcheck // exiting releases it too
	server, err := Find(ctx, h)
	switch {
	case errors.Is(err, ErrNotRunning):
	case err != nil:
		return server, err
	case !server.Status.Stopping && (!server.Status.Local || !binary.Replaces(server.Address.Build)):
		return server, nil
	default:
		if _, err := Stop(ctx, h, server, wire.StopRequest{IfIdle: true}, nil); err != nil {
			return Find(ctx, h)
		}
	}
	return start(ctx, h, binary)
}

// Stop has the server stop, and waits until it has. It calls stopping, if not nil, as the wait begins.
func Stop(ctx context.Context, h home.Home, server Server, request wire.StopRequest, stopping func(wire.Server)) (wire.Server, error) {
	api, err := server.client()
	if err != nil {
		return wire.Server{}, err
	}
	status, err := api.StopServer(ctx, request)
	if _, refused := errors.AsType[*client.Error](err); refused {
		return status, err
	} else if err != nil {
		// It was already stopping.
		status = server.Status
	}
	if stopping != nil {
		stopping(status)
	}
	for {
		alive, err := h.InUse()
		// Another command may have started the next server at once.
		if next, readErr := h.Address(); err != nil || !alive || readErr == nil && next.PID != server.Address.PID {
			return status, err
		}
		if err := pause(ctx); err != nil {
			return status, err
		}
	}
}

func start(ctx context.Context, h home.Home, binary home.Binary) (Server, error) {
	executable, _, err := h.CopyBinary(binary)
	if err != nil {
		return Server{}, err
	}
	log, err := openLog(h.Log())
	if err != nil {
		return Server{}, err
	}
	defer log.Close()
	logStart, _ := log.Seek(0, io.SeekEnd)

	cmd := exec.Command(executable, "server", "--local")
	cmd.Dir, cmd.Stdout, cmd.Stderr = string(h), log, log
	cmd.Env = append(shell.ForLocalServer(os.Environ()), "TORQ_HOME="+string(h))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return Server{}, fmt.Errorf("start the local server: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	go func() {
		_ = cmd.Wait()
		cancel()
	}()
	for pause(ctx) == nil {
		if address, err := h.Address(); err == nil && address.PID == cmd.Process.Pid {
			server, err := Find(ctx, h)
			server.Started = true
			return server, err
		}
	}
	output, _ := io.ReadAll(io.NewSectionReader(log, logStart, 4096))
	if len(output) == 0 {
		return Server{}, fmt.Errorf("the local server did not start, and %s does not say why; check that its disk has room, or run `torq server` to see", h.Log())
	}
	return Server{}, fmt.Errorf("the local server did not start: %s", strings.TrimPrefix(strings.TrimSpace(string(output)), "Error: "))
}

func openLog(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxLog {
		_ = os.Rename(path, path+".old")
	}
	return os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(pollEvery):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Package remote copies files to a host and runs scripts on it, over SSH or WinRM.
//
// Only the host can confirm success: by an exit status, or a file renamed into place. Whatever
// waits on a host is bounded, by the context and by how long the host may stay silent. Scripts and
// files travel as a command's input, so no command line holds any of their content.
package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/grain"
)

// Host is a connection, for one call at a time.
type Host interface {
	// Upload copies a file or a folder. A folder goes into destination under its own name, unless
	// localPath ends in a slash: then its contents do.
	Upload(ctx context.Context, localPath, destination string) error
	// Run uploads a script, runs it and removes it. On Windows, a script is PowerShell.
	Run(ctx context.Context, script []byte, stdout, stderr io.Writer) error
	Close() error
}

// Options are what Dial needs beside the connection. All may be left out.
type Options struct {
	// Environ has SSH_AUTH_SOCK.
	Environ map[string]string
	// KnownKeys are the host keys that OnKey was given earlier, by host:port.
	KnownKeys map[string]string
	// OnKey is told the key of a host that had none to be checked against, once it has let the user in.
	OnKey func(address, key string)
	// Waiting is told what holds the connection up, as in "SSH at db:22: connection refused".
	Waiting func(what string)

	pace pace
}

// pace holds the intervals that tests change.
type pace struct {
	// retry is the pause between attempts to connect, and attempt bounds one.
	retry, attempt time.Duration
	// silence is how long a host may leave keepalives or a request unanswered.
	silence time.Duration
	// linger is how long output is read after a command's exit, when a child of it keeps the stream open.
	linger time.Duration
	// tidy bounds the clearing up after a failure or a cancel.
	tidy time.Duration
}

var usualPace = pace{retry: 2 * time.Second, attempt: 30 * time.Second, silence: time.Minute, linger: 3 * time.Second, tidy: 15 * time.Second}

const (
	defaultTimeout = 5 * time.Minute
	reminderEvery  = 30 * time.Second
)

// exitError is the failure of a script that ran to its end.
type exitError struct{ Code int }

func (e *exitError) Error() string { return fmt.Sprintf("exit code %d", e.Code) }

// errLost is in the error of a call whose connection broke, so that its outcome is unknown.
var errLost = errors.New("the connection was lost")

// permanent marks a failure to connect that waiting cannot mend.
type permanent struct{ error }

func (h permanent) Unwrap() error { return h.error }

// Dial connects and logs in, and keeps trying until the connection's timeout. A refused login is
// tried again too, since a new machine may get its keys after its server has started.
func Dial(ctx context.Context, c grain.Connection, options Options) (Host, error) {
	options.pace = cmp.Or(options.pace, usualPace)
	if c.Host == "" {
		return nil, errors.New("the connection's `host` is empty")
	}
	var connect func(context.Context) (Host, error)
	var err error
	switch c.Type {
	case "", grain.SSH:
		connect, err = sshConnector(c, options)
	case grain.WinRM:
		connect, err = winrmConnector(c, options)
	default:
		err = fmt.Errorf("a connection's type is ssh or winrm, not %q", c.Type)
	}
	if err != nil {
		return nil, err
	}
	return keepTrying(ctx, connect, cmp.Or(c.Timeout, defaultTimeout), options)
}

var errNoAnswer = errors.New("no answer")

func keepTrying(ctx context.Context, connect func(context.Context) (Host, error), timeout time.Duration, options Options) (Host, error) {
	limited, cancel := context.WithTimeoutCause(ctx, timeout, errNoAnswer)
	defer cancel()
	var last error
	var told time.Time
	for limited.Err() == nil || last == nil {
		attempt, cancel := context.WithTimeoutCause(limited, options.pace.attempt, errNoAnswer)
		host, err := connect(attempt)
		cancel()
		if err == nil || errors.As(err, &permanent{}) {
			return host, err
		}
		if limited.Err() != nil {
			// An attempt that was cut short says less than the one before it.
			last = cmp.Or(last, err)
			break
		}
		if options.Waiting != nil && (last == nil || last.Error() != err.Error() || time.Since(told) > reminderEvery) {
			options.Waiting(err.Error())
			told = time.Now()
		}
		last = err
		select {
		case <-limited.Done():
		case <-time.After(options.pace.retry):
		}
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%w, while waiting for %w", context.Cause(ctx), last)
	}
	return nil, fmt.Errorf("could not connect within %s, the connection's `timeout`: %w", timeout, last)
}

// withoutAddresses drops the addresses from a network error, whose local port differs at each attempt.
func withoutAddresses(err error) error {
	var network *net.OpError
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the host hung up")
	case errors.As(err, &network):
		return cmp.Or(errors.Unwrap(network.Err), network.Err)
	}
	return err
}

func hostPort(host string, port int) string {
	return net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(port))
}

func randomName() string { return strings.ToLower(rand.Text()[:16]) }

func scriptPath(pattern string) string {
	return fromHome(strings.ReplaceAll(pattern, "%RAND%", randomName()))
}

package envcmd

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"time"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// maxOutage is how long a command that waits goes on trying to reach a server.
const maxOutage = 5 * time.Minute

// retryWhileDown repeats a read-only call while the server is down, and replaces *api before each try.
func retryWhileDown(ctx context.Context, a *cli.App, api **client.Client, beforeWarning func(), call func() error) error {
	var since time.Time
	for {
		err := call()
		var refusal *client.Error
		if err == nil || ctx.Err() != nil || errors.As(err, &refusal) && refusal.Status <= http.StatusInternalServerError {
			return err
		}
		if since.IsZero() {
			since = time.Now()
			beforeWarning()
			view.Warning(a.Stderr, "lost the server; waiting for it to come back")
		} else if time.Since(since) > maxOutage {
			return cli.ExplainUnreachable(err)
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
		if a.IsLocal() && wasStoppedOnPurpose() {
			continue
		}
		next, err := a.Connect(ctx)
		if err != nil {
			return err
		}
		*api = next
	}
}

// wasStoppedOnPurpose is true of a local server that must not be started again. A server that
// crashed has left its server.json behind.
func wasStoppedOnPurpose() bool {
	h, err := home.Find()
	if err == nil {
		_, err = h.Address()
	}
	return errors.Is(err, fs.ErrNotExist)
}

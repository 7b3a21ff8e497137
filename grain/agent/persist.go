package agent

import (
	"context"
	"errors"
	"time"

	"github.com/torq-env/torq/grain"
)

const (
	firstPause = 100 * time.Millisecond
	maxPause   = 5 * time.Second
)

// persist repeats a call until the server gives an answer, good or final, or ctx ends.
func (a *Agent) persist(ctx context.Context, action string, call func(context.Context) error) error {
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		err := call(ctx)
		if err == nil || isFinal(err) {
			return err
		}
		if ctx.Err() == nil {
			a.Log.Warn("cannot "+action+"; trying again", "error", err, "in", pause)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func isFinal(err error) bool {
	var refusal *grain.Refusal
	return errors.As(err, &refusal) || errors.Is(err, grain.ErrLeaseGone)
}

package agent

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/torq-env/torq/grain"
)

const (
	firstPause = 100 * time.Millisecond
	maxPause   = 5 * time.Second
)

// retry repeats a call until the server gives an answer, good or final, or ctx ends.
func (a *Agent) retry(ctx context.Context, action string, call func(context.Context) error) error {
	return a.retryEvery(ctx, maxPause, action, call)
}

// retryEvery is retry with no pause longer than longest.
func (a *Agent) retryEvery(ctx context.Context, longest time.Duration, action string, call func(context.Context) error) error {
	for pause := firstPause; ; pause = min(2*pause, longest) {
		err := call(ctx)
		if err == nil || isFinal(err) {
			return err
		}
		// Agents that lost their server together do not come back together.
		wait := (pause/2 + rand.N(pause/2)).Round(time.Millisecond)
		if ctx.Err() == nil {
			a.Log.Warn("cannot "+action+"; trying again", "error", err, "in", wait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// renewalPause leaves several tries in the one lease that a server grants when it comes back.
func renewalPause(lease time.Duration) time.Duration { return max(firstPause, min(lease/8, maxPause)) }

func isFinal(err error) bool {
	var refusal *grain.Refusal
	return errors.As(err, &refusal) || errors.Is(err, grain.ErrLeaseGone)
}

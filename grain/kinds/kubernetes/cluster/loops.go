package cluster

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

// parallelism bounds the requests that one run has under way.
const parallelism = 16

// Each calls do for all items, several at once. It returns their errors in the items' order.
func Each[T any](items []T, do func(at int, item T) error) error {
	var group errgroup.Group
	group.SetLimit(parallelism)
	errs := make([]error, len(items))
	for at, item := range items {
		group.Go(func() error {
			errs[at] = do(at, item)
			return nil
		})
	}
	return errors.Join(append(errs, group.Wait())...)
}

// Poll calls done until it returns true or an error, often at first.
func Poll(ctx context.Context, done func() (bool, error)) error {
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 2*time.Second) {
		if finished, err := done(); ctx.Err() != nil && !finished {
			return context.Cause(ctx)
		} else if finished || err != nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// queueTopic is published when a run is queued. No environment's id has a space in it.
const queueTopic = "run queue"

// broadcast wakes those who wait on a topic. It carries no data: they look at the store again.
type broadcast struct {
	mu      sync.Mutex
	waiters map[string]map[chan struct{}]bool
	ended   atomic.Bool
}

// EndWaits fails every wait for a change with context.Canceled, now and from now on, so that a server
// that is stopping has only real work to wait for.
func (e *Engine) EndWaits() {
	b := &e.changes
	b.ended.Store(true)
	b.mu.Lock()
	topics := slices.Collect(maps.Keys(b.waiters))
	b.mu.Unlock()
	for _, topic := range topics {
		b.publish(topic)
	}
}

func (b *broadcast) publish(topic string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for waiter := range b.waiters[topic] {
		select {
		case waiter <- struct{}{}:
		default:
		}
	}
}

func (b *broadcast) subscribe(topic string) (changed <-chan struct{}, cancel func()) {
	waiter := make(chan struct{}, 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiters == nil {
		b.waiters = map[string]map[chan struct{}]bool{}
	}
	if b.waiters[topic] == nil {
		b.waiters[topic] = map[chan struct{}]bool{}
	}
	b.waiters[topic][waiter] = true
	return waiter, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if delete(b.waiters[topic], waiter); len(b.waiters[topic]) == 0 {
			delete(b.waiters, topic)
		}
	}
}

// await looks now, and again after each change, until look is done or patience runs out.
func (b *broadcast) await(ctx context.Context, topic string, patience time.Duration, look func() (done bool, err error)) error {
	changed, cancel := b.subscribe(topic)
	defer cancel()
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for {
		if done, err := look(); done || err != nil {
			return err
		} else if b.ended.Load() {
			return context.Canceled
		}
		select {
		case <-changed:
		case <-timeout.C:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

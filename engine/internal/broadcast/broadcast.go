// Package broadcast wakes the requests that wait for a change, on every server of a database.
package broadcast

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/torq-env/torq/store"
)

// QueueTopic is published when a run is queued. No environment's id has a space in it.
const QueueTopic = "run queue"

// pollEvery is how long a wake-up that got lost between two servers can hold a waiter up.
const pollEvery = 2 * time.Second

// Hub wakes those who wait on a topic, on every server. It carries no data: they look at the store again.
type Hub struct {
	Store   *store.Store
	mu      sync.Mutex
	waiters map[string]map[chan struct{}]bool
	ended   atomic.Bool
}

// EndWaits fails every wait for a change with context.Canceled, now and from now on, so that a server
// that is stopping has only real work to wait for.
func (b *Hub) EndWaits() {
	b.ended.Store(true)
	b.mu.Lock()
	topics := slices.Collect(maps.Keys(b.waiters))
	b.mu.Unlock()
	for _, topic := range topics {
		b.Wake(topic)
	}
}

func (b *Hub) Publish(topic string) {
	b.Wake(topic)
	b.Store.Publish(topic)
}

// Wake is for this server's own waiters.
func (b *Hub) Wake(topic string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for waiter := range b.waiters[topic] {
		select {
		case waiter <- struct{}{}:
		default:
		}
	}
}

func (b *Hub) Subscribe(topic string) (changed <-chan struct{}, cancel func()) {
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

// Await looks now, and again after each change, until look is done or patience runs out.
func (b *Hub) Await(ctx context.Context, topic string, patience time.Duration, look func() (done bool, err error)) error {
	changed, cancel := b.Subscribe(topic)
	defer cancel()
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	var poll <-chan time.Time
	if b.Store.Shared() {
		poll = time.Tick(pollEvery)
	}
	for {
		if done, err := look(); done || err != nil {
			return err
		} else if b.ended.Load() {
			return context.Canceled
		}
		select {
		case <-changed:
		case <-poll:
		case <-timeout.C:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// StatusTopic is published when an environment's status changes.
func StatusTopic(id string) string { return id + " status" }

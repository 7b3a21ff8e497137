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

// StatusTopic is published when an environment's status changes.
func StatusTopic(id string) string { return id + " status" }

// pollEvery is how long a wake-up that got lost between two servers can hold a waiter up.
const pollEvery = 2 * time.Second

// Hub wakes those who wait on a topic, on every server. It carries no data, so a waiter reads the store again.
type Hub struct {
	Store   *store.Store
	mu      sync.Mutex
	waiters map[string]map[chan struct{}]bool
	ended   atomic.Bool
}

// EndWaits fails all present and future waits with context.Canceled, so that a server can stop without waiting for
// them.
func (h *Hub) EndWaits() {
	h.ended.Store(true)
	h.mu.Lock()
	topics := slices.Collect(maps.Keys(h.waiters))
	h.mu.Unlock()
	for _, topic := range topics {
		h.Wake(topic)
	}
}

// Publish wakes the topic's waiters on every server.
func (h *Hub) Publish(topic string) {
	h.Wake(topic)
	h.Store.Publish(topic)
}

// Wake wakes the topic's waiters on this server only.
func (h *Hub) Wake(topic string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for waiter := range h.waiters[topic] {
		select {
		case waiter <- struct{}{}:
		default:
		}
	}
}

// Subscribe returns a channel that receives when the topic is published.
func (h *Hub) Subscribe(topic string) (changed <-chan struct{}, cancel func()) {
	waiter := make(chan struct{}, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.waiters == nil {
		h.waiters = map[string]map[chan struct{}]bool{}
	}
	if h.waiters[topic] == nil {
		h.waiters[topic] = map[chan struct{}]bool{}
	}
	h.waiters[topic][waiter] = true
	return waiter, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.waiters[topic], waiter)
		if len(h.waiters[topic]) == 0 {
			delete(h.waiters, topic)
		}
	}
}

// Await calls look now and after each change, until look is done or the timeout has passed.
func (h *Hub) Await(ctx context.Context, topic string, timeout time.Duration, look func() (done bool, err error)) error {
	changed, cancel := h.Subscribe(topic)
	defer cancel()
	timedOut := time.After(timeout)
	var poll <-chan time.Time
	if h.Store.Shared() {
		poll = time.Tick(pollEvery)
	}
	for {
		if done, err := look(); done || err != nil {
			return err
		} else if h.ended.Load() {
			return context.Canceled
		}
		select {
		case <-changed:
		case <-poll:
		case <-timedOut:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

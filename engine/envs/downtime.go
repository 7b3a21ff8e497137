package envs

import (
	"errors"
	"sync"
	"time"

	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/store"
)

// maxSweepGap is the longest gap between sweeps that is not downtime. Only a suspended machine, or a database that
// hung, exceeds it.
const maxSweepGap = 10 * time.Second

// Downtime detects periods in which no agent could renew a lease, because the server or its database was down.
type Downtime struct {
	mu sync.Mutex
	// seen is the wall time of the last heartbeat, and zero before Start.
	seen time.Time
	// failed is true from an outage until the next heartbeat.
	failed     bool
	GraceUntil time.Time
}

// RecordOutage records an outage, if a transaction's error is one.
func (d *Downtime) RecordOutage(err error) {
	if errors.Is(err, store.ErrUnavailable) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.failed = true
	}
}

// Start makes long gaps between heartbeats count as downtime from now on.
func (d *Downtime) Start() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.seen = wallTime()
}

// Heartbeat records that the database was reached. It returns the time before which no lease may expire.
func (d *Downtime) Heartbeat(now time.Time, lease time.Duration) time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.seen.IsZero() {
		d.failed = d.failed || wallTime().Sub(d.seen) > maxSweepGap
		d.seen = wallTime()
	}
	if d.failed {
		d.failed, d.GraceUntil = false, now.Add(lease)
	}
	return d.GraceUntil
}

// wallTime drops the monotonic clock's reading, which stands still while the machine is suspended.
func wallTime() time.Time { return time.Now().Round(0) }

// extendLeasesAfterDowntime gives every agent a whole lease period to renew in, counted from the end of the downtime.
func (s *Service) extendLeasesAfterDowntime(ev event.Event) {
	until := s.Downtime.Heartbeat(ev.Now, s.Lease)
	for i := range ev.Env.State.Instances {
		if run := &ev.Env.State.Instances[i].Run; until.After(ev.Now) && !run.LeaseUntil.IsZero() && run.LeaseUntil.Before(until) {
			run.LeaseUntil = until
		}
	}
}

package envs

import (
	"errors"
	"sync"
	"time"

	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/store"
)

// maxSweepGap is the longest gap between sweeps that is not downtime. Only a suspended machine, or a database that hung,
// exceeds it.
const maxSweepGap = 10 * time.Second

// Downtime notices when no agent could have renewed a lease: the server or its database was away.
type Downtime struct {
	mu sync.Mutex
	// seen is the wall time of the last sign of life, and zero in an engine that does not Run.
	seen time.Time
	// failed is true from an outage until the next sign of life.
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

// Start makes gaps count from now on.
func (d *Downtime) Start() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.seen = wallTime()
}

// Heartbeat records that the database was reached. It returns the time before which no lease may run out.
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

// wallTime goes on while the machine is suspended, as the monotonic clock does not.
func wallTime() time.Time { return time.Now().Round(0) }

// extendLeasesAfterDowntime gives every agent a whole lease to renew in, from when the server could last be reached again.
func (s *Service) extendLeasesAfterDowntime(ev event.Event) {
	until := s.Downtime.Heartbeat(ev.Now, s.Lease)
	for i := range ev.Env.State.Instances {
		if run := &ev.Env.State.Instances[i].Run; until.After(ev.Now) && !run.LeaseUntil.IsZero() && run.LeaseUntil.Before(until) {
			run.LeaseUntil = until
		}
	}
}

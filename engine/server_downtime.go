package engine

import (
	"errors"
	"sync"
	"time"

	"github.com/torq-env/torq/store"
)

// maxSweepGap is the longest gap between sweeps that is not downtime. Only a suspended machine, or a database that hung,
// exceeds it.
const maxSweepGap = 10 * time.Second

// downtime notices when no agent could have renewed a lease: the server or its database was away.
type downtime struct {
	mu sync.Mutex
	// seen is the wall time of the last sign of life, and zero in an engine that does not Run.
	seen time.Time
	// failed is true from an outage until the next sign of life.
	failed     bool
	graceUntil time.Time
}

// note records an outage, if a transaction's error is one.
func (d *downtime) note(err error) {
	if errors.Is(err, store.ErrUnavailable) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.failed = true
	}
}

// watch makes gaps count from now on.
func (d *downtime) watch() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.seen = wallTime()
}

// alive records that the database was reached. It returns the time before which no lease may run out.
func (d *downtime) alive(now time.Time, lease time.Duration) time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.seen.IsZero() {
		d.failed = d.failed || wallTime().Sub(d.seen) > maxSweepGap
		d.seen = wallTime()
	}
	if d.failed {
		d.failed, d.graceUntil = false, now.Add(lease)
	}
	return d.graceUntil
}

// wallTime goes on while the machine is suspended, as the monotonic clock does not.
func wallTime() time.Time { return time.Now().Round(0) }

// forgiveDowntime gives every agent a whole lease to renew in, from when the server could last be reached again.
func (e *Engine) forgiveDowntime(ev event) {
	until := e.downtime.alive(ev.now, e.config.Lease)
	for i := range ev.env.State.Instances {
		if run := &ev.env.State.Instances[i].Run; until.After(ev.now) && !run.LeaseUntil.IsZero() && run.LeaseUntil.Before(until) {
			run.LeaseUntil = until
		}
	}
}

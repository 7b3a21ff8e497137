package store

import (
	"sync"
	"time"
)

// clock extrapolates the database's time from the last query of it, so that servers with skewed clocks agree on
// deadlines.
type clock struct {
	mu             sync.Mutex
	dbTime, readAt time.Time
}

func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dbTime.Add(time.Since(c.readAt))
}

func (c *clock) set(dbTime time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A reading that was slow to arrive does not turn the clock back.
	if behind := c.dbTime.Add(time.Since(c.readAt)).Sub(dbTime); behind < 0 || behind > time.Second {
		c.dbTime, c.readAt = dbTime, time.Now()
	}
}

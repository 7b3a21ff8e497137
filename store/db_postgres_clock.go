package store

import (
	"sync"
	"time"
)

// clock tells the database's time from its last reading, so that servers whose own clocks differ agree on a deadline.
type clock struct {
	mu              sync.Mutex
	reading, readAt time.Time
}

func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reading.Add(time.Since(c.readAt))
}

func (c *clock) set(reading time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A reading that was slow to arrive does not turn the clock back.
	if behind := c.reading.Add(time.Since(c.readAt)).Sub(reading); behind < 0 || behind > time.Second {
		c.reading, c.readAt = reading, time.Now()
	}
}

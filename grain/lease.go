package grain

import (
	"errors"
	"fmt"
	"time"
)

// Lease is an agent's hold on a run. It lasts for Duration after each renewal.
type Lease struct {
	Token    string        `json:"token"`
	Duration time.Duration `json:"duration"`
	Run      Run           `json:"run"`
}

// Orders are the server's reply to the renewal of a lease.
type Orders struct {
	Cancel bool `json:"cancel,omitempty"`
}

// ErrLeaseGone answers a call about a run that the server has given up on.
var ErrLeaseGone = errors.New("the server no longer expects this run")

// ErrLeaseUnknown is ErrLeaseGone from a server that has no record of the run, and so keeps nothing of it.
var ErrLeaseUnknown = fmt.Errorf("%w, and has no record of it", ErrLeaseGone)

// Refusal is the error of a call that the server will never accept. Other failed calls are worth repeating.
type Refusal struct {
	Reason string `json:"reason"`
}

func (r *Refusal) Error() string { return r.Reason }

func Refuse(format string, args ...any) error {
	return &Refusal{Reason: fmt.Sprintf(format, args...)}
}

// Presence is the heartbeat of one process of an agent.
type Presence struct {
	// Process is random, and new for each start.
	Process string   `json:"process"`
	Agent   string   `json:"agent"`
	Labels  []string `json:"labels,omitempty"`
	MaxRuns int      `json:"max_runs"`
	Version string   `json:"version"`
	// Unconfined says in a few words why its runs are not confined, and is empty if they are.
	Unconfined string `json:"unconfined,omitempty"`
	// Draining is true once it takes no more runs, and Gone in its last heartbeat.
	Draining bool `json:"draining,omitempty"`
	Gone     bool `json:"gone,omitempty"`
}

// Welcome answers a Presence.
type Welcome struct {
	// Account is the same on all the servers of one database, and on no other.
	Account string `json:"account"`
	Space   string `json:"space"`
	// Labels are those by which the server gives the process runs.
	Labels []string `json:"labels,omitempty"`
	// Lease is how long the process may stay silent before it counts as offline.
	Lease time.Duration `json:"lease"`
}

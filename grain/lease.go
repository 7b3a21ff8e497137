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

// Orders are the server's answer to the renewal of a lease.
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

// Error returns the reason.
func (r *Refusal) Error() string { return r.Reason }

// Refuse formats a Refusal.
func Refuse(format string, args ...any) error {
	return &Refusal{Reason: fmt.Sprintf(format, args...)}
}

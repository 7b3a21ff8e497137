// Package webhook formats a notification, signs it as Standard Webhooks specifies, and posts it once. Package notify
// queues and retries.
package webhook

import (
	"encoding/json"
	"time"
)

// Event is what a message is about.
type Event string

// The events. Test is sent on request alone.
const (
	ApprovalNeeded Event = "approval_needed"
	Active         Event = "active"
	Failed         Event = "failed"
	ExpiringSoon   Event = "expiring_soon"
	Ended          Event = "ended"
	TeardownFailed Event = "teardown_failed"
	Drift          Event = "drift"
	Test           Event = "test"
)

// Events are those that a webhook may ask for.
var Events = []Event{ApprovalNeeded, Active, Failed, ExpiringSoon, Ended, TeardownFailed, Drift}

const (
	JSON  = "json"
	Slack = "slack"
)

// Message is the body in the format JSON. It is queued unencrypted and goes to third parties, so it holds no input,
// output, plan or tool's output.
type Message struct {
	// ID is the same on every try.
	ID          string      `json:"id"`
	Event       Event       `json:"type"`
	At          time.Time   `json:"timestamp"`
	Space       string      `json:"space"`
	Environment Environment `json:"environment,omitzero"`
	Grains      []Grain     `json:"grains,omitempty"`
}

// Environment is an environment as the event left it.
type Environment struct {
	ID        string     `json:"id"`
	Name      string     `json:"name"`
	Blueprint string     `json:"blueprint"`
	Owner     string     `json:"owner"`
	Status    string     `json:"status"`
	Reason    string     `json:"reason"`
	Sequence  int64      `json:"sequence"`
	ExpiresAt *time.Time `json:"expires_at"`
	URL       string     `json:"url"`
}

// Grain is one that waits for approval, or has drifted.
type Grain struct {
	Name       string `json:"name"`
	PlanDigest string `json:"plan_digest,omitempty"`
}

func (m Message) body(format string) ([]byte, error) {
	if format == Slack {
		return json.Marshal(m.forSlack())
	}
	return json.Marshal(m)
}

package grain

import "time"

// Protocol is the version of what passes between a server and its remote agents. Both must have the same.
const Protocol = 1

// Presence is what one process of an agent says of itself, again and again while it lives.
type Presence struct {
	// Process is random, and new for each start.
	Process string   `json:"process"`
	Agent   string   `json:"agent"`
	Labels  []string `json:"labels,omitempty"`
	MaxRuns int      `json:"max_runs"`
	Version string   `json:"version"`
	// Draining is true once it takes no more runs, and Gone in its last word.
	Draining bool `json:"draining,omitempty"`
	Gone     bool `json:"gone,omitempty"`
}

// Welcome answers a Presence.
type Welcome struct {
	// Account is the same on all the servers of one database, and on no other.
	Account string `json:"account"`
	Space   string `json:"space"`
	// Labels are those that the process is taken to have.
	Labels []string `json:"labels,omitempty"`
	// Lease is how long it may stay silent before it counts as offline.
	Lease time.Duration `json:"lease"`
}

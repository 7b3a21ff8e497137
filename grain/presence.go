package grain

import "time"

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

package store

import "time"

// RunCounts counts the open runs, less those whose lease has run out.
type RunCounts struct {
	Queued int
	// Here counts those that one process holds, and Elsewhere those that all others do.
	Here, Elsewhere int
}

// CountRuns counts the open runs, as seen from one process of an agent.
func (t *Tx) CountRuns(agent, process string, now time.Time) (RunCounts, error) {
	return get[RunCounts](t, `SELECT COUNT(*) FILTER (WHERE claimed_at = 0) AS queued,
		COUNT(*) FILTER (WHERE claimed_at > 0 AND agent = ? AND process = ?) AS here,
		COUNT(*) FILTER (WHERE claimed_at > 0 AND (agent <> ? OR process <> ?)) AS elsewhere
		FROM runs WHERE closed_at = 0 AND (claimed_at = 0 OR lease_until > ?)`, agent, process, agent, process, toMillis(now))
}

// CountQueued counts the runs of a space that wait for this agent and no other.
func (t *Tx) CountQueued(space, agent string) (int, error) {
	return get[int](t, `SELECT COUNT(*) FROM runs WHERE`+queued+`AND agent = ? AND space = ?`, agent, space)
}

// CountHeld counts the runs that the agents of this name hold, in all spaces.
func (t *Tx) CountHeld(agent string) (int, error) {
	return get[int](t, `SELECT COUNT(*) FROM runs WHERE closed_at = 0 AND claimed_at > 0 AND agent = ?`, agent)
}

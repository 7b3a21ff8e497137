package store

import "time"

// RunCounts counts the open runs, except those whose lease has expired.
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

// Backlog is the length of a queue.
type Backlog struct {
	Queue
	Runs int
}

// Backlogs counts the runs that wait in each of a space's queues.
func (t *Tx) Backlogs(space string) ([]Backlog, error) {
	return allRecords[Backlog](t, `SELECT space, agent, selectors, pinned, COUNT(*) AS runs FROM runs
		WHERE`+queued+`AND space = ? GROUP BY agent, space, selectors, pinned`, space)
}

// CountHeld counts the runs that the agents of this name hold, in all spaces.
func (t *Tx) CountHeld(agent string) (int, error) {
	return get[int](t, `SELECT COUNT(*) FROM runs WHERE closed_at = 0 AND claimed_at > 0 AND agent = ?`, agent)
}

// OldestClaim is when the oldest open run was taken. It is zero if no agent holds one.
func (t *Tx) OldestClaim() (time.Time, error) {
	at, err := get[millis](t, `SELECT COALESCE(MIN(claimed_at), 0) FROM runs WHERE closed_at = 0 AND claimed_at > 0`)
	return at.time(), err
}

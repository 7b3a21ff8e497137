package store

import (
	"time"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
)

// CountLiveEnvironments counts, by status, the environments of all spaces that have not ended.
func (t *Tx) CountLiveEnvironments() (map[lifecycle.Status]int, error) {
	rows, err := all[struct {
		Status lifecycle.Status
		Count  int
	}](t, `SELECT status, COUNT(*) AS count FROM environments WHERE status <> 'ended' GROUP BY status`)
	counts := map[lifecycle.Status]int{}
	for _, row := range rows {
		counts[row.Status] = row.Count
	}
	return counts, err
}

// RunCounts sorts the open runs, less those whose lease has run out.
type RunCounts struct {
	Queued int
	// Here counts those that one process holds, and Elsewhere those that all others do.
	Here, Elsewhere int
}

// CountRuns counts as seen from a process of an agent.
func (t *Tx) CountRuns(agent, process string, now time.Time) (RunCounts, error) {
	return get[RunCounts](t, `SELECT COUNT(*) FILTER (WHERE claimed_at = 0) AS queued,
		COUNT(*) FILTER (WHERE claimed_at > 0 AND agent = ? AND process = ?) AS here,
		COUNT(*) FILTER (WHERE claimed_at > 0 AND (agent <> ? OR process <> ?)) AS elsewhere
		FROM runs WHERE closed_at = 0 AND (claimed_at = 0 OR lease_until > ?)`, agent, process, agent, process, toMillis(now))
}

// FinishedRun is how a run went. Its Outcome is empty if its agent never said.
type FinishedRun struct {
	Action  grain.Action
	Outcome grain.Outcome
	Millis  int64
}

// FinishedRun reads a run that was claimed, and is closed.
func (t *Tx) FinishedRun(id string) (FinishedRun, error) {
	return get[FinishedRun](t, `SELECT action, outcome, closed_at - claimed_at AS millis FROM runs WHERE id = ?`, id)
}

package store

import (
	"time"

	"github.com/torq-env/torq/grain"
)

// SetSteps records a run's current step, and all the steps that it has begun.
func (t *Tx) SetSteps(run Run, current string, steps []grain.Step) error {
	t.touchInstance(run.InstanceID)
	return t.exec(`UPDATE runs SET step = ?, steps = ? WHERE id = ?`, current, jsonList[grain.Step](steps), run.ID)
}

// TimedRun is a run with its times, each zero until it has come.
type TimedRun struct {
	ID, Agent                     string
	Action                        grain.Action
	Outcome                       grain.Outcome
	QueuedAt, ClaimedAt, ClosedAt time.Time
	Steps                         []grain.Step
}

// TimedRuns returns up to limit of an instance's runs, newest first.
func (t *Tx) TimedRuns(instanceID string, limit int) ([]TimedRun, error) {
	return allRecords[TimedRun](t, `SELECT id, agent, action, outcome, queued_at, claimed_at, closed_at, steps
		FROM runs WHERE instance_id = ? ORDER BY queued_at DESC, closed_at = 0 DESC, closed_at DESC LIMIT ?`, instanceID, limit)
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

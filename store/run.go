package store

import (
	"time"

	"github.com/torq-env/torq/grain"
)

// Run is a run's record. Its lease is part of the environment's State.
type Run struct {
	ID              string
	EnvironmentID   string
	InstanceID      string
	ConfigurationID string
	// Grain is the instance's name.
	Grain  string
	Action grain.Action
	Space  string
	// Agent is empty while it waits for any.
	Agent    string
	Applying bool
	Cancel   bool
	Closed   bool
	// LeaseUntil is when its lease runs out.
	LeaseUntil millis
	// HasState is true once the run has been allowed the state that it found.
	HasState bool
	// Outcome is empty until the agent's result is taken.
	Outcome grain.Outcome
	// PlanDigest names the plan that the run saved.
	PlanDigest string
}

func (r Run) LeasedPast(at time.Time) bool { return r.LeaseUntil.time().After(at) }

// openRun joins an instance, i, to its open run. As a plain join, PostgreSQL would read every open run there is.
const openRun = `runs r ON r.id = (SELECT o.id FROM runs o WHERE o.instance_id = i.id AND o.closed_at = 0)`

const selectRun = `SELECT r.id, r.environment_id, r.instance_id, r.configuration_id, i.name AS grain, r.action,
	r.space, r.agent, r.applying, r.cancel, r.lease_until, r.closed_at > 0 AS closed, r.has_state, r.outcome, r.plan_digest
	FROM runs r JOIN instances i ON i.id = r.instance_id `

// RunByRequest returns the open run that an earlier claim with this request id was given.
func (t *Tx) RunByRequest(agent, process, requestID string) (Run, error) {
	if err := t.lockSubject("request " + requestID); err != nil {
		return Run{}, err
	}
	// The "+ 0" keeps PostgreSQL from scanning the index of all the runs that the agent holds.
	return get[Run](t, selectRun+`WHERE r.request_id = ? AND r.agent = ? AND r.process = ? AND r.closed_at + 0 = 0 AND r.claimed_at > 0`,
		requestID, agent, process)
}

// RunByToken returns the run, open or closed, that was leased under the token. Called from a Change's find, it also
// locks the environment, which saves the second call of find.
func (t *Tx) RunByToken(token string) (_ Run, err error) {
	if t.concurrent && t.locked == "" {
		t.locked, err = get[string](t, `SELECT id FROM environments WHERE id = (SELECT environment_id FROM runs WHERE token_hash = ?)
			FOR NO KEY UPDATE`, hash(token))
		if err != nil {
			return Run{}, err
		}
	}
	return get[Run](t, selectRun+`WHERE r.token_hash = ?`, hash(token))
}

// SetClaimed records the claim that holds the run, by a process of run.Agent. The token is sealed, and found by its hash.
func (t *Tx) SetClaimed(run Run, process, requestID, token string, now time.Time) error {
	sealed := sealJSON(t, place{"runs.token", run.ID}, token)
	t.touchInstance(run.InstanceID)
	if err := t.exec(`UPDATE instances SET agent = ? WHERE id = ? AND agent <> ?`, run.Agent, run.InstanceID, run.Agent); err != nil {
		return err
	}
	return t.exec(`UPDATE runs SET agent = ?, process = ?, obstacle = '', request_id = ?, token = ?, token_hash = ?, claimed_at = ? WHERE id = ?`,
		run.Agent, process, requestID, sealed, hash(token), now, run.ID)
}

// LeaseToken returns the token that the run is leased under, or "" before it is claimed.
func (t *Tx) LeaseToken(run Run) (string, error) {
	return getSealed[string](t, "runs", "token", run.ID)
}

// SetHasState records that the run may use the state that it found.
func (t *Tx) SetHasState(run Run) error {
	return t.exec(`UPDATE runs SET has_state = TRUE WHERE id = ?`, run.ID)
}

// SetOutcome records that the run's result was taken.
func (t *Tx) SetOutcome(run Run, result grain.Result) error {
	return t.exec(`UPDATE runs SET outcome = ?, reason = ? WHERE id = ?`, result.Outcome, result.Reason, run.ID)
}

// Run returns a run, open or closed.
func (t *Tx) Run(id string) (Run, error) { return get[Run](t, selectRun+`WHERE r.id = ?`, id) }

// UnreportedApplies lists the instance's runs, open or closed, that began to apply a plan and have not reported.
func (t *Tx) UnreportedApplies(instanceID string) ([]Run, error) {
	return all[Run](t, selectRun+`WHERE r.instance_id = ? AND r.applying AND r.outcome = '' AND NOT r.reported_late
		AND r.action IN (?, ?) ORDER BY r.queued_at, r.id`, instanceID, grain.Deploy, grain.Apply)
}

// SetReportedLate records that a lost run has uploaded its final state.
func (t *Tx) SetReportedLate(run Run) error {
	return t.exec(`UPDATE runs SET reported_late = TRUE WHERE id = ?`, run.ID)
}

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

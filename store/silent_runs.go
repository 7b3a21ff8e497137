package store

import (
	"errors"

	"github.com/torq-env/torq/grain"
)

// Run returns a run, open or closed.
func (t *Tx) Run(id string) (Run, error) { return get[Run](t, selectRun+`WHERE r.id = ?`, id) }

// SilentApplies lists the instance's runs, open or closed, that began to apply a plan and have not reported.
func (t *Tx) SilentApplies(instanceID string) ([]Run, error) {
	return all[Run](t, selectRun+`WHERE r.instance_id = ? AND r.applying AND r.outcome = '' AND NOT r.reported_late
		AND r.action IN (?, ?) ORDER BY r.queued_at, r.id`, instanceID, grain.Deploy, grain.Apply)
}

// SetReportedLate records that a run that was given up on has delivered its last state.
func (t *Tx) SetReportedLate(run Run) error {
	return t.exec(`UPDATE runs SET reported_late = TRUE WHERE id = ?`, run.ID)
}

// SetPlanDigest records the plan that the run applies, where an earlier run saved that.
func (t *Tx) SetPlanDigest(run Run, digest string) error {
	return t.exec(`UPDATE runs SET plan_digest = ? WHERE id = ? AND plan_digest = ''`, digest, run.ID)
}

// PlannedChanges returns those of the run's plan, or none if that is not kept.
func (t *Tx) PlannedChanges(run Run) (grain.Changes, error) {
	row, err := get[planRow](t, `SELECT run_id, review AS data FROM plans WHERE instance_id = ? AND digest = ?
		ORDER BY seq DESC LIMIT 1`, run.InstanceID, run.PlanDigest)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	var plan grain.Plan
	err = errors.Join(err, unsealJSON(t, place{"plans.review", row.RunID}, row.Data, &plan))
	return plan.Changes, err
}

package store

import (
	"bytes"
	"encoding/json"

	"github.com/torq-env/torq/grain"
)

// SavePlan stores a run's plan. A run replaces its plan only when it plans again after a failed apply.
func (t *Tx) SavePlan(run Run, plan grain.Plan) error {
	var bundle []byte
	if plan.Bundle != nil {
		bundle = t.seal(place{"plans.bundle", run.ID}, plan.Bundle)
	}
	plan.Bundle = nil
	review := sealJSON(t, place{"plans.review", run.ID}, plan)
	seq, err := get[int](t, `SELECT COALESCE(MAX(seq), 0) + 1 FROM plans WHERE instance_id = ?`, run.InstanceID)
	if err != nil {
		return err
	}
	onConflict := `DO NOTHING`
	if run.Applying {
		onConflict = `(run_id) DO UPDATE SET review = excluded.review, digest = excluded.digest`
		if err := t.exec(`UPDATE runs SET plan_digest = ? WHERE id = ?`, plan.Digest, run.ID); err != nil {
			return err
		}
	}
	err = t.exec(`INSERT INTO plans (run_id, instance_id, seq, digest, aside, review, bundle)
		VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT `+onConflict,
		run.ID, run.InstanceID, seq, plan.Digest, run.Action == grain.Destroy || run.Action.Inspects(), review, bundle)
	if err != nil {
		return err
	}
	return t.SetPlanDigest(run, plan.Digest)
}

type planRow struct {
	RunID string
	Data  []byte
}

// NewestPlan returns, without its bundle, the instance's newest plan that is not a teardown's or an inspection's.
func (t *Tx) NewestPlan(instanceID string) (grain.Plan, error) { return t.newestPlan(instanceID, ``) }

// AppliedPlan is NewestPlan among those that a run has applied to the end.
func (t *Tx) AppliedPlan(instanceID string) (grain.Plan, error) {
	return t.newestPlan(instanceID, `AND EXISTS (SELECT 1 FROM runs r
		WHERE r.instance_id = p.instance_id AND r.plan_digest = p.digest AND r.outcome = '`+string(grain.Succeeded)+`')`)
}

func (t *Tx) newestPlan(instanceID, condition string) (plan grain.Plan, err error) {
	review, err := t.newestReview(instanceID, condition)
	if err == nil {
		err = json.Unmarshal(review, &plan)
	}
	return plan, err
}

// NewestChanges returns the changes of the NewestPlan. It does not parse the text and JSON that follow them, which are
// far larger.
func (t *Tx) NewestChanges(instanceID string) (changes grain.Changes, err error) {
	review, err := t.newestReview(instanceID, ``)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(review))
	for _, err = decoder.Token(); err == nil && decoder.More(); {
		var key json.Token
		key, err = decoder.Token()
		if key == "changes" {
			err = decoder.Decode(&changes)
			break
		} else if err == nil {
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	return changes, err
}

func (t *Tx) newestReview(instanceID, condition string) ([]byte, error) {
	row, err := get[planRow](t, `SELECT run_id, review AS data FROM plans p WHERE instance_id = ? AND NOT aside `+condition+`
		ORDER BY seq DESC LIMIT 1`, instanceID)
	if err != nil {
		return nil, err
	}
	return t.unseal(place{"plans.review", row.RunID}, row.Data)
}

// PlanBundle returns the files needed to apply the instance's plan with this digest.
func (t *Tx) PlanBundle(instanceID, digest string) ([]byte, error) {
	row, err := get[planRow](t, `SELECT run_id, bundle AS data FROM plans WHERE instance_id = ? AND digest = ?
		AND bundle IS NOT NULL ORDER BY seq DESC LIMIT 1`, instanceID, digest)
	if err != nil {
		return nil, err
	}
	return t.unseal(place{"plans.bundle", row.RunID}, row.Data)
}

// SetPlanDigest records the plan that the run saved or applies, unless it has one.
func (t *Tx) SetPlanDigest(run Run, digest string) error {
	return t.exec(`UPDATE runs SET plan_digest = ? WHERE id = ? AND plan_digest = ''`, digest, run.ID)
}

// PlannedChanges returns the changes in the run's plan, or none if that is not kept.
func (t *Tx) PlannedChanges(run Run) (grain.Changes, error) {
	row, err := get[planRow](t, `SELECT run_id, review AS data FROM plans WHERE instance_id = ? AND digest = ?
		ORDER BY seq DESC LIMIT 1`, run.InstanceID, run.PlanDigest)
	var plan grain.Plan
	if err == nil {
		err = unsealJSON(t, place{"plans.review", row.RunID}, row.Data, &plan)
	}
	return orZero(plan.Changes, err)
}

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

// NewestPlan returns, without its bundle, the instance's newest plan that is not a teardown's or an inspection's.
func (t *Tx) NewestPlan(instanceID string) (grain.Plan, error) {
	return t.newestPlan(instanceID, `NOT aside`)
}

// AppliedPlan is NewestPlan among those that a run has applied to the end.
func (t *Tx) AppliedPlan(instanceID string) (grain.Plan, error) {
	return t.newestPlan(instanceID, `NOT aside AND EXISTS (SELECT 1 FROM runs r
		WHERE r.instance_id = p.instance_id AND r.plan_digest = p.digest AND r.outcome = '`+string(grain.Succeeded)+`')`)
}

func (t *Tx) newestPlan(instanceID, condition string, args ...any) (plan grain.Plan, err error) {
	review, err := t.newestOf("review", instanceID, condition, args...)
	if err == nil {
		err = json.Unmarshal(review, &plan)
	}
	return plan, err
}

// NewestChanges returns the changes of the NewestPlan. It does not parse the text and JSON that follow them, which are
// far larger.
func (t *Tx) NewestChanges(instanceID string) (changes grain.Changes, err error) {
	review, err := t.newestOf("review", instanceID, `NOT aside`)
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

// newestOf opens a sealed column of the instance's newest plan, p, that meets a condition.
func (t *Tx) newestOf(column, instanceID, condition string, args ...any) ([]byte, error) {
	row, err := get[struct {
		RunID string
		Data  []byte
	}](t, `SELECT run_id, `+column+` AS data FROM plans p WHERE `+condition+` AND instance_id = ? ORDER BY seq DESC LIMIT 1`,
		append(args, instanceID)...)
	if err != nil {
		return nil, err
	}
	return t.unseal(place{"plans." + column, row.RunID}, row.Data)
}

// PlanBundle returns the files needed to apply the instance's plan with this digest.
func (t *Tx) PlanBundle(instanceID, digest string) ([]byte, error) {
	return t.newestOf("bundle", instanceID, `digest = ? AND bundle IS NOT NULL`, digest)
}

// SetPlanDigest records the plan that the run saved or applies, unless it has one.
func (t *Tx) SetPlanDigest(run Run, digest string) error {
	return t.exec(`UPDATE runs SET plan_digest = ? WHERE id = ? AND plan_digest = ''`, digest, run.ID)
}

// PlannedChanges returns the changes in the run's plan, or none if that is not kept.
func (t *Tx) PlannedChanges(run Run) (grain.Changes, error) {
	plan, err := t.newestPlan(run.InstanceID, `digest = ?`, run.PlanDigest)
	return orZero(plan.Changes, err)
}

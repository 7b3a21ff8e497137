package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds"
	"github.com/torq-env/torq/grain/lifecycle"
)

type environmentRow struct {
	ID, Space, Name, FirstName, Blueprint, Repository    string
	Owner, OwnerID, Reason, OutputsError                 string
	Revision, EndFailures                                int
	Sequence                                             int64
	Status                                               lifecycle.Status
	EndMode                                              lifecycle.EndMode
	Cancelled, HasOutputs, HasCapturedSecrets            bool
	CreatedAt, EndedAt, LatestExpiry, ExpiresAt, RetryAt millis
	Round                                                jsonColumn[lifecycle.Round]
	Inspection                                           jsonColumn[lifecycle.Inspection]
	Details                                              jsonColumn[Details]
}

type instanceRow struct {
	rowKey
	Parent, Kind, Reason, GateDigest                    string
	Status                                              lifecycle.GrainStatus
	MaxParallel, Restarts                               int
	Approvals                                           jsonList[lifecycle.Approval]
	DependsOn                                           jsonList[string]
	Rendered, Gated, Keep, Owned, Unaccounted, HasUnits bool
	DestroyBegun, DestroyFailed, Killed, StateComplete  bool
	GateApproved, GateReplaced, Inspect                 bool
	Past                                                jsonColumn[storedPast]
	Recovery                                            jsonColumn[lifecycle.Recovery]

	// These come from its open run, if it has one.
	RunID                string
	Action               grain.Action
	Applying, Cancel     bool
	LeaseUntil, Deadline millis
}

// Environment loads an environment with its instances and their open runs. In Write, or in its own Change,
// nothing else can change it until the transaction ends.
func (t *Tx) Environment(id string) (*Environment, error) {
	row, err := get[environmentRow](t, `SELECT id, space, name, blueprint, repository, owner, owner_id, reason, revision, sequence,
		status, cancelled, created_at, ended_at, latest_expiry, expires_at, end_mode,
		outputs IS NOT NULL AND NOT outputs_stale AS has_outputs, round, inspection, outputs_error, end_failures, retry_at,
		first_name, details, EXISTS (SELECT 1 FROM readings WHERE environment_id = environments.id) AS has_captured_secrets
		FROM environments WHERE id = ?`, id)
	if err != nil {
		return nil, err
	}
	saved, err := loadInstances(t, &t.store.states, id, row.Sequence, (*Tx).changedStates)
	if err != nil {
		return nil, err
	}
	env := &Environment{
		ID: row.ID, Space: row.Space, Name: row.Name, Blueprint: row.Blueprint, Repository: row.Repository,
		Owner: row.Owner, OwnerID: row.OwnerID, Revision: row.Revision, Sequence: row.Sequence,
		FirstName: row.FirstName, Details: row.Details.value, hasCapturedSecrets: row.HasCapturedSecrets,
		CreatedAt: row.CreatedAt.time(), EndedAt: row.EndedAt.time(), LatestExpiry: row.LatestExpiry.time(),
		State: lifecycle.Environment{
			Status: row.Status, Reason: row.Reason, ExpiresAt: row.ExpiresAt.time(), EndMode: row.EndMode,
			Cancelled: row.Cancelled, HasOutputs: row.HasOutputs, OutputsError: row.OutputsError,
			EndFailures: row.EndFailures, RetryAt: row.RetryAt.time(), Round: row.Round.value, Inspection: row.Inspection.value,
		},
	}
	env.savedStatus, env.saved, env.instanceIDs = row.Status, slices.Clip(saved.items), slices.Clip(saved.ids)
	env.State.Instances = lifecycle.NewInstanceList(len(saved.items))
	for _, in := range saved.items {
		env.State.Instances = append(env.State.Instances, *in)
	}
	return env, nil
}

func (t *Tx) changedStates(envID string, after int64) ([]change[lifecycle.Instance], error) {
	rows, err := all[instanceRow](t, selectRowKey+`i.reason, i.status, i.rendered_id <> '' AS rendered,
		i.gated, i.keep, i.owned, i.unaccounted, i.restarts, i.depends_on, i.destroy_begun, i.destroy_failed,
		i.killed, i.state_complete, i.gate_digest, i.gate_approved, i.gate_replaced,
		i.parent, i.kind, i.max_parallel, i.approvals, i.has_units, i.inspect, i.past, i.recovery,
		COALESCE(r.id, '') AS run_id, COALESCE(r.action, '') AS action,
		COALESCE(r.applying, FALSE) AS applying, COALESCE(r.cancel, FALSE) AS cancel,
		COALESCE(r.lease_until, 0) AS lease_until, COALESCE(r.deadline, 0) AS deadline
		FROM instances i LEFT JOIN `+openRun+changedSince, envID, after)
	changes := make([]change[lifecycle.Instance], len(rows))
	for i, row := range rows {
		changes[i] = change[lifecycle.Instance]{row.rowKey, new(row.instance()), rowSize}
	}
	return changes, err
}

func (row instanceRow) instance() lifecycle.Instance {
	// Transactions share these lists, so an append must copy.
	past := &row.Past.value
	row.DependsOn, row.Approvals = slices.Clip(row.DependsOn), slices.Clip(row.Approvals)
	past.AppliedDeps, past.LeftBehind = slices.Clip(past.AppliedDeps), slices.Clip(past.LeftBehind)
	in := lifecycle.Instance{
		Name: row.Name, DependsOn: row.DependsOn, Status: row.Status, Reason: row.Reason,
		Parent: row.Parent, MaxParallel: row.MaxParallel, Kind: row.Kind, Traits: kinds.Traits(row.Kind), Approvals: row.Approvals,
		Rendered: row.Rendered, Gated: row.Gated, Keep: row.Keep, Owned: row.Owned,
		DestroyBegun: row.DestroyBegun, DestroyFailed: row.DestroyFailed,
		Killed: row.Killed, Restarts: row.Restarts,
		Units: row.HasUnits, Inspect: row.Inspect, Past: past.Past, Recovery: row.Recovery.value,
		Gate: lifecycle.Gate{Digest: row.GateDigest, Approved: row.GateApproved, Replaced: row.GateReplaced},
		Run: lifecycle.Run{
			ID: row.RunID, Action: row.Action, Applying: row.Applying, Cancel: row.Cancel,
			LeaseUntil: row.LeaseUntil.time(), Deadline: row.Deadline.time(),
		},
	}
	row.readStates(&in)
	return in
}

// Save stores a decision about env: the new states, the runs that it opens and closes, and the history events. It sets
// env.State to decision.Next, and assigns ids to the new runs.
func (t *Tx) Save(env *Environment, decision lifecycle.Decision, now time.Time) error {
	next, saved := decision.Next, slices.Clone(env.saved)
	for i := range next.Instances {
		in := &next.Instances[i]
		if in.Equal(saved[i]) {
			continue
		} else if err := t.saveInstance(env.instanceIDs[i], saved[i], in, next.Inspection, now); err != nil {
			return fmt.Errorf("save instance %s: %w", in.Name, err)
		}
		saved[i] = new(*in)
	}
	for _, move := range lifecycle.Moves(env.savedStatus, env.saved, env.State, next) {
		event := Event{At: now, Kind: move.Status, Grain: move.Instance, Message: move.Reason}
		if err := t.AddEvent(env.ID, event); err != nil {
			return err
		}
	}
	if next.Status == lifecycle.Ended && env.EndedAt.IsZero() {
		env.EndedAt = now
		if err := t.markLeftResourcesForeign(env.ID, next.EndMode); err != nil {
			return err
		} else if err := t.releaseClaims(env.ID); err != nil {
			return err
		}
	}
	if next.Status == lifecycle.Active && env.savedStatus != lifecycle.Active {
		if err := t.exec(`UPDATE revisions SET good = TRUE WHERE environment_id = ? AND number = ?`, env.ID, env.Revision); err != nil {
			return err
		} else if err := t.ReleaseUnused(env.ID, next.Graph()); err != nil {
			return err
		}
	}
	if err := t.writeTouched(); err != nil {
		return err
	}
	env.Sequence++
	env.State, env.savedStatus, env.saved = next, next.Status, saved
	return t.exec(`UPDATE environments SET sequence = ?, status = ?, reason = ?, expires_at = ?, end_mode = ?,
		cancelled = ?, outputs_error = ?, end_failures = ?, retry_at = ?, ended_at = ?, wake_at = ?,
		outputs_stale = ?, round = ?, inspection = ? WHERE id = ?`,
		env.Sequence, next.Status, next.Reason, toMillis(next.ExpiresAt), next.EndMode, next.Cancelled,
		next.OutputsError, next.EndFailures, toMillis(next.RetryAt), toMillis(env.EndedAt),
		toMillis(decision.WakeAt), !next.HasOutputs, jsonColumn[lifecycle.Round]{next.Round},
		jsonColumn[lifecycle.Inspection]{next.Inspection}, env.ID)
}

func (t *Tx) saveInstance(id string, before, in *lifecycle.Instance, inspection lifecycle.Inspection, now time.Time) error {
	if err := t.saveRun(id, before.Run, in, inspection, now); err != nil {
		return err
	}
	return t.updateInstance(id, `status = ?, reason = ?, gated = ?, keep = ?, owned = ?, destroy_begun = ?,
		destroy_failed = ?, unaccounted = ?, restarts = ?, gate_digest = ?, gate_approved = ?, gate_replaced = ?,
		killed = ?, state_complete = ?, max_parallel = ?, approvals = ?, has_units = ?, inspect = ?, past = ?, recovery = ?,
		rendered_id = CASE WHEN ? THEN rendered_id ELSE '' END`,
		in.Status, in.Reason, in.Gated, in.Keep, in.Owned, in.DestroyBegun, in.DestroyFailed, in.Accounting != lifecycle.Accounted,
		in.Restarts, in.Gate.Digest, in.Gate.Approved, in.Gate.Replaced, in.Killed, in.LastUpload == lifecycle.Complete,
		in.MaxParallel, jsonList[lifecycle.Approval](in.Approvals), in.Units, in.Inspect,
		pastOf(in), jsonColumn[lifecycle.Recovery]{in.Recovery}, in.Rendered || !before.Rendered)
}

// scheduledDriftDelay is added to the queue time of a scheduled drift check, so that other runs go first.
const scheduledDriftDelay = time.Hour

// configurationOf names the column of the configuration that an instance's run uses.
func configurationOf(in *lifecycle.Instance) string {
	switch action := in.Run.Action; {
	case action == grain.Preview:
		return "preview_id"
	case action == grain.Destroy && in.Recovery.FellBack:
		return "applied_id"
	case action == grain.Destroy || action.Provisions() || action.Inspects():
		return "attempted_id"
	}
	return "rendered_id"
}

func (t *Tx) saveRun(instanceID string, before lifecycle.Run, in *lifecycle.Instance, inspection lifecycle.Inspection, now time.Time) error {
	run := &in.Run
	if before.Open() && before.ID != run.ID {
		if err := t.exec(`UPDATE runs SET closed_at = ? WHERE id = ?`, toMillis(now), before.ID); err != nil {
			return err
		}
	}
	switch {
	case !run.Open():
		return nil
	case run.ID != "":
		return t.exec(`UPDATE runs SET applying = ?, cancel = ?, lease_until = ?, deadline = ? WHERE id = ?`,
			run.Applying, run.Cancel, toMillis(run.LeaseUntil), toMillis(run.Deadline), run.ID)
	}
	if !run.Action.Inspects() {
		inspection = lifecycle.Inspection{}
	} else if inspection.Scheduled {
		now = now.Add(scheduledDriftDelay)
	}
	run.ID = NewID()
	// Another agent may have another cloud account, where neither the resources nor the approved plan belong.
	pinned := in.Owned || run.Action == grain.Apply
	// The outer join makes a missing configuration an error, rather than a run that is never queued.
	return t.exec(`INSERT INTO runs (id, environment_id, space, instance_id, position, configuration_id, action, agent, selectors,
		pinned, queued_at, inspection)
		SELECT ?, e.id, e.space, i.id, i.position, c.id, ?,
		CASE WHEN ? AND i.agent <> '' THEN i.agent ELSE c.agent END, c.selectors, ?, ?, ?
		FROM instances i JOIN environments e ON e.id = i.environment_id
		LEFT JOIN configurations c ON c.id = i.`+configurationOf(in)+` WHERE i.id = ?`,
		run.ID, run.Action, pinned, pinned, toMillis(now), inspection.Number, instanceID)
}

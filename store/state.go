package store

import (
	"fmt"
	"time"

	"github.com/torq-env/torq/grain"
)

// StateVersion describes a stored state. The zero value is none.
type StateVersion struct {
	Version int
	Lineage string
	Serial  int64
}

// CurrentState describes the instance's newest state that is no recovery version.
func (t *Tx) CurrentState(instanceID string) (StateVersion, error) {
	return orZero(get[StateVersion](t, `SELECT version, lineage, serial FROM states
		WHERE instance_id = ? AND NOT recovery ORDER BY version DESC LIMIT 1`, instanceID))
}

func (t *Tx) StateData(instanceID string, version int) ([]byte, error) {
	return t.querySealed(numberedPlace("states.data", instanceID, version),
		`SELECT data FROM states WHERE instance_id = ? AND version = ?`, instanceID, version)
}

// AddState stores a state that the run uploaded. It supersedes the run's own earlier upload, so
// that a long apply leaves one version and not hundreds.
func (t *Tx) AddState(run Run, state grain.State, data []byte, recovery bool, now time.Time) error {
	version, err := get[int](t, `SELECT COALESCE(MAX(version), 0) + 1 FROM states WHERE instance_id = ?`, run.InstanceID)
	if err != nil {
		return err
	}
	err = t.exec(`DELETE FROM states WHERE instance_id = ? AND run_id = ? AND recovery = ? AND lineage = ? AND serial <= ?`,
		run.InstanceID, run.ID, recovery, state.Lineage, state.Serial)
	if err != nil {
		return err
	}
	return t.exec(`INSERT INTO states (instance_id, version, run_id, lineage, serial, recovery, created_at, resources, data)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		run.InstanceID, version, run.ID, state.Lineage, state.Serial, recovery, now, len(state.Resources),
		t.seal(numberedPlace("states.data", run.InstanceID, version), data))
}

type StoredState struct {
	StateVersion
	RunID string
	At    time.Time
	// HasUntracked is true for a recovery version that has resources which no other version has had.
	Recovery, HasUntracked bool
	// StoredCount is negative in a version from before resources were counted. Use CountResources.
	StoredCount int
}

// States lists the instance's versions, oldest first.
func (t *Tx) States(instanceID string) ([]StoredState, error) {
	return allRecords[StoredState](t, `SELECT version, lineage, serial, run_id, created_at AS at, recovery, strays AS has_untracked,
		resources AS stored_count FROM states WHERE instance_id = ? ORDER BY version`, instanceID)
}

// CountResources counts the managed resources of a version that States returned.
func (t *Tx) CountResources(instanceID string, of StoredState) (int, error) {
	if of.StoredCount >= 0 {
		return of.StoredCount, nil
	}
	data, err := t.StateData(instanceID, of.Version)
	if err != nil {
		return 0, err
	}
	state, err := grain.ReadState(data)
	if err != nil {
		return 0, fmt.Errorf("read version %d of a state: %w", of.Version, err)
	}
	return len(state.Resources), nil
}

func (t *Tx) SetHasUntracked(instanceID string, version int, untracked bool) error {
	return t.exec(`UPDATE states SET strays = ? WHERE instance_id = ? AND version = ?`, untracked, instanceID, version)
}

// RestoreState adds a copy of a version as the current state, and keeps all the others.
func (t *Tx) RestoreState(instanceID string, from StoredState, data []byte, now time.Time) error {
	version, err := get[int](t, `SELECT MAX(version) + 1 FROM states WHERE instance_id = ?`, instanceID)
	if err != nil {
		return err
	}
	return t.exec(`INSERT INTO states (instance_id, version, run_id, lineage, serial, recovery, created_at, resources, data)
		VALUES (?, ?, ?, ?, ?, FALSE, ?, ?, ?)`,
		instanceID, version, from.RunID, from.Lineage, from.Serial, now, from.StoredCount,
		t.seal(numberedPlace("states.data", instanceID, version), data))
}

package store

import (
	"errors"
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
	current, err := get[StateVersion](t, `SELECT version, lineage, serial FROM states
		WHERE instance_id = ? AND NOT recovery ORDER BY version DESC LIMIT 1`, instanceID)
	if errors.Is(err, ErrNotFound) {
		return StateVersion{}, nil
	}
	return current, err
}

// StateData returns one version of the instance's state.
func (t *Tx) StateData(instanceID string, version int) ([]byte, error) {
	sealed, err := get[[]byte](t, `SELECT data FROM states WHERE instance_id = ? AND version = ?`, instanceID, version)
	if err != nil {
		return nil, err
	}
	return t.unseal(statePlace(instanceID, version), sealed)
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
	return t.exec(`INSERT INTO states (instance_id, version, run_id, lineage, serial, recovery, created_at, data)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		run.InstanceID, version, run.ID, state.Lineage, state.Serial, recovery, toMillis(now),
		t.seal(statePlace(run.InstanceID, version), data))
}

func statePlace(instanceID string, version int) place {
	return place{"states.data", fmt.Sprintf("%s/%d", instanceID, version)}
}

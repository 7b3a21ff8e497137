package store

import (
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
)

// Holder is the instance that has claimed a state.
type Holder struct {
	Space, Environment, Grain string
}

// OtherHolder returns another instance that holds the state at backend, or one with this lineage.
func (t *Tx) OtherHolder(instanceID string, backend grain.Backend, lineage string) (Holder, error) {
	if err := t.lockSubject(holdersLock); err != nil {
		return Holder{}, err
	}
	return get[Holder](t, `SELECT e.space, e.name AS environment, i.name AS grain FROM state_claims c
		JOIN instances i ON i.id = c.instance_id JOIN environments e ON e.id = i.environment_id
		WHERE c.instance_id <> ? AND (c.identity = ? OR (c.lineage = ? AND c.lineage <> '')) LIMIT 1`,
		instanceID, stateIdentity(backend), lineage)
}

// Backend returns the state that the instance has claimed, or the zero value.
func (t *Tx) Backend(instanceID string) (grain.Backend, error) {
	return getSealed[grain.Backend](t, "instances", "backend", instanceID)
}

// ClaimState records which state the instance uses, in place of any earlier claim.
func (t *Tx) ClaimState(instanceID string, backend grain.Backend, lineage string) error {
	if err := setSealed(t, "instances", "backend", instanceID, backend); err != nil {
		return err
	}
	if err := t.exec(`DELETE FROM state_claims WHERE instance_id = ?`, instanceID); err != nil {
		return err
	}
	if backend.Type == grain.ManagedBackend {
		return nil
	}
	return t.exec(`INSERT INTO state_claims (identity, lineage, instance_id) VALUES (?, ?, ?)`,
		stateIdentity(backend), lineage, instanceID)
}

// ClaimedLineage returns the lineage in the instance's claim of a remote state, or "".
func (t *Tx) ClaimedLineage(instanceID string) (string, error) {
	return get[string](t, `SELECT COALESCE((SELECT lineage FROM state_claims WHERE instance_id = ?), '')`, instanceID)
}

// SetClaimedLineage adds the lineage to the instance's claim, once its state has been written.
func (t *Tx) SetClaimedLineage(instanceID, lineage string) error {
	return t.exec(`UPDATE state_claims SET lineage = ? WHERE instance_id = ?`, lineage, instanceID)
}

// ReleaseUnused frees the states and provisioner-ids of the grains that hold no resources. No run of theirs may be open.
func (t *Tx) ReleaseUnused(envID string, graph lifecycle.Graph) error {
	holders, err := all[string](t, `SELECT grain FROM named_state_holders WHERE environment_id = ?`, envID)
	for _, name := range holders {
		if err == nil && !slices.ContainsFunc(graph.WithLeaving(name), (*lifecycle.Instance).HoldsResources) {
			err = t.exec(`DELETE FROM named_state_holders WHERE environment_id = ? AND grain = ?`, envID, name)
		}
	}
	if err != nil {
		return err
	}
	return t.exec(`DELETE FROM state_claims WHERE instance_id IN
		(SELECT id FROM instances WHERE environment_id = ? AND (NOT owned OR status = ?))`, envID, lifecycle.GrainDestroyed)
}

func (t *Tx) releaseClaims(envID string) error {
	return t.execEach(envID, `DELETE FROM named_state_holders WHERE environment_id = ?`,
		`DELETE FROM held_resources WHERE instance_id IN (SELECT id FROM instances WHERE environment_id = ?)`,
		`DELETE FROM state_claims WHERE instance_id IN (SELECT id FROM instances WHERE environment_id = ?)`)
}

func stateIdentity(backend grain.Backend) string {
	return hash(backend.Type + "\x00" + backend.Address + "\x00" + backend.Workspace)
}

// StateName is a provisioner-id in a space. Unit is empty unless the grain has `modules: all`.
type StateName struct{ Space, Name, Unit string }

func (n StateName) place(column string) place {
	return place{"named_states." + column, n.Space + "/" + n.Name + "/" + n.Unit}
}

type NamedState struct {
	Backend grain.Backend
	Lineage string
	Serial  int64
	// InUse is false only if it is known to hold no resources.
	InUse bool
}

// NamedState returns the zero value if no run has written a state under the name.
func (t *Tx) NamedState(name StateName) (NamedState, error) {
	row, err := get[struct {
		NamedState
		Sealed []byte
	}](t, `SELECT backend AS sealed, lineage, serial, in_use FROM named_states WHERE space = ? AND name = ? AND unit = ?`,
		name.Space, name.Name, name.Unit)
	if err == nil {
		err = unsealJSON(t, name.place("backend"), row.Sealed, &row.Backend)
	}
	return orZero(row.NamedState, err)
}

// NamedStateData returns the state file of a name, or nil.
func (t *Tx) NamedStateData(name StateName) ([]byte, error) {
	return orZero(t.querySealed(name.place("data"),
		`SELECT data FROM named_states WHERE space = ? AND name = ? AND unit = ?`, name.Space, name.Name, name.Unit))
}

// NamedUnits lists the units of a name whose states are in use.
func (t *Tx) NamedUnits(space, name string) ([]string, error) {
	return all[string](t, `SELECT unit FROM named_states WHERE space = ? AND name = ? AND in_use ORDER BY unit`, space, name)
}

func (t *Tx) SetNamedState(name StateName, state NamedState, data []byte) error {
	backend := sealJSON(t, name.place("backend"), state.Backend)
	return t.exec(`INSERT INTO named_states (space, name, unit, lineage, serial, in_use, backend, data) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (space, name, unit) DO UPDATE SET lineage = excluded.lineage, serial = excluded.serial,
		in_use = excluded.in_use, backend = excluded.backend, data = excluded.data`,
		name.Space, name.Name, name.Unit, state.Lineage, state.Serial, state.InUse, backend, t.seal(name.place("data"), data))
}

// OtherNameHolder returns who holds a name, unless that is this grain of this environment.
func (t *Tx) OtherNameHolder(space, name, envID, grainName string) (Holder, error) {
	if err := t.lockSubject(holdersLock); err != nil {
		return Holder{}, err
	}
	return get[Holder](t, `SELECT h.space, e.name AS environment, h.grain FROM named_state_holders h
		JOIN environments e ON e.id = h.environment_id
		WHERE h.space = ? AND h.name = ? AND NOT (h.environment_id = ? AND h.grain = ?)`, space, name, envID, grainName)
}

// HoldName gives a name to a grain, unless the name is held already.
func (t *Tx) HoldName(space, name, envID, grainName string) error {
	// Without the lock, an insert that waits for another's could deadlock with that one's read.
	if err := t.lockSubject(holdersLock); err != nil {
		return err
	}
	return t.exec(`INSERT INTO named_state_holders (space, name, environment_id, grain) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		space, name, envID, grainName)
}

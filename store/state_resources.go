package store

import (
	"errors"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
)

// HeldResources maps the global id of each of an instance's resources to its first holder, or to "" if that is this
// instance.
func (t *Tx) HeldResources(instanceID string) (map[string]string, error) {
	rows, err := all[struct{ ID, FirstHolder string }](t, `SELECT id, first_holder FROM held_resources WHERE instance_id = ?`, instanceID)
	held := make(map[string]string, len(rows))
	for _, row := range rows {
		held[row.ID] = row.FirstHolder
	}
	return held, err
}

func (t *Tx) HoldResource(instanceID, id, firstHolder string) error {
	return t.exec(`INSERT INTO held_resources (id, instance_id, first_holder) VALUES (?, ?, ?)`, id, instanceID, firstHolder)
}

func (t *Tx) ReleaseResource(instanceID, id string) error {
	return t.exec(`DELETE FROM held_resources WHERE instance_id = ? AND id = ?`, instanceID, id)
}

// ResourceHolder returns the instance that was the first to hold a resource.
func (t *Tx) ResourceHolder(id string) (Holder, error) {
	if err := t.lockSubject(holdersLock); err != nil {
		return Holder{}, err
	}
	return get[Holder](t, `SELECT e.space, e.name AS environment, i.name AS grain FROM held_resources h
		JOIN instances i ON i.id = h.instance_id JOIN environments e ON e.id = i.environment_id
		WHERE h.id = ? AND h.first_holder = '' LIMIT 1`, id)
}

// ForeignState is a state that no environment owns, or that outlives its environment.
type ForeignState struct {
	// Space is the one that read it, and Holder names the state for a message.
	Space, Holder string
}

// ForeignHolder returns a foreign state of another lineage that has a resource.
func (t *Tx) ForeignHolder(id, lineage string) (ForeignState, error) {
	return get[ForeignState](t, `SELECT space, holder FROM foreign_resources WHERE id = ? AND lineage <> ? LIMIT 1`, id, lineage)
}

// SetForeignResources replaces what is known of the state with the claim's lineage, or at its backend.
func (t *Tx) SetForeignResources(state ForeignState, claim grain.ResourceClaim) error {
	identity := stateIdentity(claim.Backend)
	if claim.Backend.Type == grain.ManagedBackend {
		identity = claim.Lineage
	}
	if len(claim.IDs) > 0 {
		if err := t.lockSubject(holdersLock); err != nil {
			return err
		}
	}
	if err := t.exec(`DELETE FROM foreign_resources WHERE lineage = ? OR identity = ?`, claim.Lineage, identity); err != nil {
		return err
	}
	for _, id := range claim.IDs {
		err := t.exec(`INSERT INTO foreign_resources (id, lineage, identity, space, holder) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
			id, claim.Lineage, identity, state.Space, state.Holder)
		if err != nil {
			return err
		}
	}
	return nil
}

// markLeftResourcesForeign protects the resources that an ending environment leaves on purpose. It skips an end with
// --force, since those are usually deleted by hand and then created again.
func (t *Tx) markLeftResourcesForeign(envID string, mode lifecycle.EndMode) error {
	if mode == lifecycle.EndForce {
		return nil
	}
	return t.exec(`INSERT INTO foreign_resources (id, lineage, identity, space, holder)
		SELECT h.id, s.lineage, s.lineage, e.space, 'the ended environment ' || e.name FROM held_resources h
		JOIN instances i ON i.id = h.instance_id JOIN environments e ON e.id = i.environment_id
		JOIN states s ON s.instance_id = i.id AND s.version = (SELECT MAX(version) FROM states WHERE instance_id = i.id AND NOT recovery)
		WHERE e.id = ? AND i.status <> 'destroyed' AND h.first_holder = '' ON CONFLICT DO NOTHING`, envID)
}

func (t *Tx) ForgetForeignResource(space, id string) error {
	return t.exec(`DELETE FROM foreign_resources WHERE space = ? AND id = ?`, space, id)
}

// TakeUnindexedState finds an instance whose resources are not yet in held_resources, marks it as done, and returns the
// run that wrote its current state. Older environments come first, so they become the first holders of shared
// resources.
func (t *Tx) TakeUnindexedState() (Run, error) {
	for {
		id, err := get[string](t, `SELECT i.id FROM instances i JOIN environments e ON e.id = i.environment_id
			WHERE NOT i.resources_held ORDER BY e.created_at, i.position LIMIT 1`)
		if err != nil {
			return Run{}, err
		} else if err := t.exec(`UPDATE instances SET resources_held = TRUE WHERE id = ?`, id); err != nil {
			return Run{}, err
		}
		run, err := get[Run](t, selectRun+`JOIN states s ON s.run_id = r.id
			WHERE s.instance_id = ? AND NOT s.recovery ORDER BY s.version DESC LIMIT 1`, id)
		if !errors.Is(err, ErrNotFound) {
			return run, err
		}
	}
}

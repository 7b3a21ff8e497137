package store

import "fmt"

// Spaces lists the spaces' names.
func (t *Tx) Spaces() ([]string, error) {
	return all[string](t, `SELECT name FROM spaces ORDER BY name`)
}

// AddSpace adds an empty space.
func (t *Tx) AddSpace(name string) error {
	return t.exec(`INSERT INTO spaces (name) VALUES (?)`, name)
}

// SpaceAnnotations returns what clients keep with a space.
func (t *Tx) SpaceAnnotations(name string) (map[string]string, error) {
	row, err := get[struct{ Annotations document[map[string]string] }](t, `SELECT annotations FROM spaces WHERE name = ?`, name)
	return row.Annotations.value, err
}

// SetSpaceAnnotations replaces them.
func (t *Tx) SetSpaceAnnotations(name string, annotations map[string]string) error {
	return t.exec(`UPDATE spaces SET annotations = ? WHERE name = ?`, document[map[string]string]{annotations}, name)
}

// LiveNames lists the names of the space's environments that have not ended.
func (t *Tx) LiveNames(space string) ([]string, error) {
	return all[string](t, `SELECT name FROM environments WHERE space = ? AND status <> 'ended' ORDER BY name`, space)
}

// RemoveSpace removes a space whose environments have all ended, with all that belongs to it.
// Its audit entries stay, for the account alone.
func (t *Tx) RemoveSpace(name string) error {
	ids, err := all[string](t, `SELECT id FROM environments WHERE space = ?`, name)
	for i := 0; i < len(ids) && err == nil; i++ {
		err = t.removeEnvironment(ids[i])
	}
	if err != nil {
		return err
	}
	uploads, err := all[string](t, `SELECT digest FROM uploads WHERE space = ?`, name)
	if err != nil {
		return err
	}
	err = t.execEach(name,
		`DELETE FROM grants WHERE space = ?`,
		`DELETE FROM tokens WHERE space = ?`,
		`UPDATE audit SET space_removed = TRUE WHERE space = ?`,
		`DELETE FROM spaces WHERE name = ?`)
	for i := 0; i < len(uploads) && err == nil; i++ {
		err = t.dropUnusedSnapshot(uploads[i])
	}
	return err
}

func (t *Tx) snapshotIsUsed(digest string) (bool, error) {
	return get[bool](t, `SELECT EXISTS (SELECT 1 FROM (SELECT digest FROM uploads UNION ALL SELECT digest FROM revision_snapshots
		UNION ALL SELECT digest FROM commit_snapshots UNION ALL SELECT snapshot FROM repositories) uses WHERE digest = ?)`, digest)
}

func (t *Tx) dropUnusedSnapshot(digest string) error {
	if used, err := t.snapshotIsUsed(digest); used || err != nil {
		return err
	}
	return t.execEach(digest, `DELETE FROM snapshot_chunks WHERE digest = ?`, `DELETE FROM snapshots WHERE digest = ?`)
}

// removeEnvironment removes every record of an environment that has ended, but for its audit entries.
func (t *Tx) removeEnvironment(id string) error {
	if status, err := get[string](t, `SELECT status FROM environments WHERE id = ?`, id); err != nil {
		return err
	} else if status != "ended" {
		return fmt.Errorf("remove environment %s: it is %s", id, status)
	}
	const ofEnvironment, ofItsInstances = ` WHERE environment_id = ?`, ` WHERE instance_id IN (SELECT id FROM instances WHERE environment_id = ?)`
	return t.execEach(id,
		`DELETE FROM events`+ofEnvironment,
		`DELETE FROM logs`+ofEnvironment,
		`DELETE FROM state_claims`+ofItsInstances,
		`DELETE FROM states`+ofItsInstances,
		`DELETE FROM plans`+ofItsInstances,
		`DELETE FROM runs`+ofEnvironment,
		`DELETE FROM configurations`+ofItsInstances,
		`DELETE FROM instances`+ofEnvironment,
		`DELETE FROM revision_snapshots`+ofEnvironment,
		`DELETE FROM revisions`+ofEnvironment,
		`DELETE FROM environment_labels`+ofEnvironment,
		`DELETE FROM environments WHERE id = ?`)
}

// Grants lists those of one space, users first.
func (t *Tx) Grants(space string) ([]Grant, error) {
	return all[Grant](t, `SELECT user_name, group_name, space, role FROM grants WHERE space = ? ORDER BY group_name, user_name`, space)
}

// SetGrant replaces the role of a user or a group in a space. An empty role takes it away.
func (t *Tx) SetGrant(grant Grant) error {
	err := t.exec(`DELETE FROM grants WHERE user_name = ? AND group_name = ? AND space = ?`, grant.User, grant.Group, grant.Space)
	if err != nil || grant.Role == "" {
		return err
	}
	return t.exec(`INSERT INTO grants (user_name, group_name, space, role) VALUES (?, ?, ?, ?)`, grant.User, grant.Group, grant.Space, grant.Role)
}

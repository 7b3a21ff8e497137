package store

// NameInSpace names something of any space. Only an environment has an ID.
type NameInSpace struct{ ID, Space, Name string }

// EnvironmentsOwnedBy lists an owner's live environments, in all spaces.
func (t *Tx) EnvironmentsOwnedBy(ownerID string) ([]NameInSpace, error) {
	return all[NameInSpace](t, `SELECT id, space, name FROM environments WHERE owner_id = ? AND status <> 'ended' ORDER BY space, name`, ownerID)
}

// HandOverToAdmins clears the owner of an owner's environments, and shows admins as the owner of the live ones.
func (t *Tx) HandOverToAdmins(ownerID, admins string) error {
	return t.exec(`UPDATE environments SET owner_id = '', launch_key = '', sequence = sequence + 1,
		owner = CASE WHEN status = 'ended' THEN owner ELSE ? END WHERE owner_id = ?`, admins, ownerID)
}

// SharedEnvironment is an environment that names collaborators.
type SharedEnvironment struct {
	ID      string
	Details Details
}

// SharedEnvironments lists the shared environments of all spaces, including ended ones.
func (t *Tx) SharedEnvironments() ([]SharedEnvironment, error) {
	return allRecords[SharedEnvironment](t, `SELECT id, details FROM environments
		WHERE details LIKE '%"people"%' OR details LIKE '%"on_behalf_of"%'`)
}

// LiveCounts are how many of a space's environments have not ended, and how many of those are one owner's.
type LiveCounts struct{ InSpace, OfOwner int }

func (t *Tx) CountLive(space, ownerID string) (LiveCounts, error) {
	return get[LiveCounts](t, `SELECT COUNT(*) AS in_space, COUNT(CASE WHEN owner_id = ? THEN 1 END) AS of_owner
		FROM environments WHERE space = ? AND status <> 'ended'`, ownerID, space)
}

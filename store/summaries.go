package store

import "time"

// Summary is what a list shows of an environment. Nothing in it is sealed.
type Summary struct {
	ID, Name, Blueprint, Owner, Status string
	CreatedAt, ExpiresAt, EndedAt      time.Time
}

// Summaries returns those of the environments with these ids, newest first.
func (t *Tx) Summaries(ids []string) ([]Summary, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := all[struct {
		ID, Name, Blueprint, Owner, Status string
		Created, Expires, Ended            millis
	}](t, `SELECT id, name, blueprint, owner, status, created_at AS created, expires_at AS expires, ended_at AS ended
		FROM environments WHERE id IN (`+marks(len(ids))+`) ORDER BY created_at DESC, id DESC`, appendTexts(nil, ids)...)
	summaries := make([]Summary, len(rows))
	for i, row := range rows {
		summaries[i] = Summary{row.ID, row.Name, row.Blueprint, row.Owner, row.Status, row.Created.time(), row.Expires.time(), row.Ended.time()}
	}
	return summaries, err
}

// EnvironmentsAtGates returns the ids of up to limit of a space's environments where a grain awaits approval, oldest first.
func (t *Tx) EnvironmentsAtGates(space string, limit int) ([]string, error) {
	return all[string](t, `SELECT id FROM environments WHERE space = ?
		AND id IN (SELECT environment_id FROM instances WHERE status = 'awaiting_approval') ORDER BY created_at, id LIMIT ?`, space, limit)
}

// AtGateSince returns when a grain last began to await approval.
func (t *Tx) AtGateSince(envID, name string) (time.Time, error) {
	at, err := get[millis](t, `SELECT COALESCE(MAX(at), 0) FROM events WHERE environment_id = ? AND grain = ? AND kind = 'awaiting_approval'`, envID, name)
	return at.time(), err
}

package store

import "time"

// Event is an entry of an environment's history.
type Event struct {
	At time.Time
	// Actor is empty for what torq did by itself.
	Actor string
	// Kind is a new status, or the name of what the actor did.
	Kind string
	// Grain is empty for the environment itself.
	Grain   string
	Message string
	// Revision is set by the store.
	Revision int
}

func (t *Tx) AddEvent(envID string, event Event) error {
	return t.exec(`INSERT INTO events (environment_id, seq, revision, at, actor, kind, grain, message)
		SELECT ?, COALESCE(MAX(seq), 0) + 1, (SELECT revision FROM environments WHERE id = ?), ?, ?, ?, ?, ? FROM events
		WHERE environment_id = ?`,
		envID, envID, toMillis(event.At), event.Actor, event.Kind, event.Grain, event.Message, envID)
}

// Events returns the history, oldest first.
func (t *Tx) Events(envID string) ([]Event, error) {
	return allRecords[Event](t, `SELECT at, actor, kind, grain, message, revision FROM events WHERE environment_id = ? ORDER BY seq`, envID)
}

// AtGateSince returns when a grain last began to await approval.
func (t *Tx) AtGateSince(envID, name string) (time.Time, error) {
	at, err := get[millis](t, `SELECT COALESCE(MAX(at), 0) FROM events WHERE environment_id = ? AND grain = ?
		AND kind = 'awaiting_approval'`, envID, name)
	return at.time(), err
}

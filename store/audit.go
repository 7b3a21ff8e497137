package store

import "time"

// AuditEntry says who did what. It holds no secret.
type AuditEntry struct {
	At time.Time
	// Actor is empty for what torq did by itself.
	Space, Actor, Action string
	// Target names what it was done to, and EnvironmentID is set if that was an environment.
	Target, EnvironmentID, Detail string
}

// Audit appends to the audit log.
func (t *Tx) Audit(entry AuditEntry) error {
	return t.exec(`INSERT INTO audit (id, seq, at, space, actor, action, target, environment_id, detail)
		SELECT ?, COUNT(*), ?, ?, ?, ?, ?, ?, ? FROM audit WHERE at = ?`,
		NewID(), toMillis(entry.At), entry.Space, entry.Actor, entry.Action, entry.Target, entry.EnvironmentID, entry.Detail, toMillis(entry.At))
}

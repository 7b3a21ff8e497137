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

// AuditFilter chooses entries. What is empty does not narrow the choice.
type AuditFilter struct {
	Space, Actor, Action string
	// AccountActions adds, to those of the Space, the account's entries with these actions.
	AccountActions []string
	// Words must each be a part of an entry's actor, action, target or detail, in any case.
	Words []string
}

// AuditLog returns up to limit entries, newest first, from where an earlier call's next points.
// A cursor that no call for the space gave is ErrNotFound.
func (t *Tx) AuditLog(filter AuditFilter, cursor string, limit int) (entries []AuditEntry, next string, err error) {
	from, args := ` FROM audit WHERE TRUE`, []any{}
	and := func(condition string, values ...string) {
		if values[0] != "" {
			from, args = from+` AND `+condition, appendTexts(args, values)
		}
	}
	if also := filter.AccountActions; len(also) > 0 {
		and(`(space = ? AND NOT space_removed OR space = '*' AND action IN (`+marks(len(also))+`))`, append([]string{filter.Space}, also...)...)
	} else {
		and(`space = ? AND NOT space_removed`, filter.Space)
	}
	if cursor != "" {
		if _, err := get[string](t, `SELECT id`+from+` AND id = ?`, append(args, cursor)...); err != nil {
			return nil, "", err
		}
	}
	and(`actor = ?`, filter.Actor)
	and(`action = ?`, filter.Action)
	for _, word := range filter.Words {
		condition, values := containing(`actor || ' ' || action || ' ' || target || ' ' || detail`, word)
		and(condition, values...)
	}
	and(`(at, seq, id) < (SELECT at, seq, id FROM audit WHERE id = ?)`, cursor)
	return t.auditPage(from, args, limit)
}

func (t *Tx) auditPage(from string, args []any, limit int) (entries []AuditEntry, next string, err error) {
	rows, err := all[struct {
		ID, Space, Actor, Action, Target, Detail string
		EnvironmentID                            string `db:"environment_id"`
		At                                       millis
	}](t, `SELECT id, at, space, actor, action, target, environment_id, detail`+from+` ORDER BY at DESC, seq DESC, id DESC LIMIT ?`, append(args, limit+1)...)
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].ID
	}
	for _, row := range rows {
		entries = append(entries, AuditEntry{row.At.time(), row.Space, row.Actor, row.Action, row.Target, row.EnvironmentID, row.Detail})
	}
	return entries, next, err
}

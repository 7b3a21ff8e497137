package store

import (
	"slices"
	"strings"
	"time"
)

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
	scopes := []auditQuery{auditQuery{from: ` FROM audit WHERE TRUE`}.and(`space = ? AND NOT space_removed`, filter.Space)}
	if also := filter.AccountActions; len(also) > 0 {
		// An OR would sort all the entries of both.
		scopes = append(scopes, auditQuery{from: ` FROM audit WHERE space = '*'`}.and(`action IN (`+marks(len(also))+`)`, also...))
	}
	known := cursor == ""
	for i, scope := range scopes {
		if !known {
			at := scope.and(`id = ?`, cursor)
			if known, err = get[bool](t, `SELECT EXISTS (SELECT 1`+at.from+`)`, at.args...); err != nil {
				return nil, "", err
			}
		}
		scope = scope.and(`actor = ?`, filter.Actor).and(`action = ?`, filter.Action)
		for _, word := range filter.Words {
			condition, values := containing(`actor || ' ' || action || ' ' || target || ' ' || detail`, word)
			scope = scope.and(condition, values...)
		}
		scopes[i] = scope.and(`(at, seq, id) < (SELECT at, seq, id FROM audit WHERE id = ?)`, cursor)
	}
	if !known {
		return nil, "", ErrNotFound
	}
	return t.auditPage(newestFirst, limit, scopes...)
}

// auditQuery is a query from its FROM on.
type auditQuery struct {
	from string
	args []any
}

// and adds a condition, unless its first value is empty.
func (q auditQuery) and(condition string, values ...string) auditQuery {
	if values[0] == "" {
		return q
	}
	return auditQuery{q.from + ` AND ` + condition, appendTexts(slices.Clip(q.args), values)}
}

const (
	newestFirst = ` ORDER BY at DESC, seq DESC, id DESC LIMIT ?`
	// newestOfFew is the same order, but no index has it. So the database finds the entries, and does not walk the whole log for them.
	newestOfFew = ` ORDER BY at + 0 DESC, seq DESC, id DESC LIMIT ?`
)

// auditPage merges the newest entries of queries that share none.
func (t *Tx) auditPage(order string, limit int, queries ...auditQuery) (entries []AuditEntry, next string, err error) {
	const columns = `SELECT id, at, seq, space, actor, action, target, environment_id, detail`
	var parts []string
	var args []any
	for _, q := range queries {
		parts = append(parts, columns+` FROM (`+columns+q.from+order+`) part`)
		args = append(append(args, q.args...), limit+1)
	}
	rows, err := allRecords[struct {
		AuditEntry
		ID  string
		Seq int
	}](t, strings.Join(parts, ` UNION ALL `)+newestFirst, append(args, limit+1)...)
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].ID
	}
	for _, row := range rows {
		entries = append(entries, row.AuditEntry)
	}
	return entries, next, err
}

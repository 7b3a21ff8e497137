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
	// Target names the object of the action. EnvironmentID is set if that is an environment.
	Target, EnvironmentID, Detail string
}

func (t *Tx) Audit(entry AuditEntry) error {
	return t.exec(`INSERT INTO audit (id, seq, at, space, actor, action, target, environment_id, detail)
		SELECT ?, COUNT(*), ?, ?, ?, ?, ?, ?, ? FROM audit WHERE at = ?`,
		NewID(), entry.At, entry.Space, entry.Actor, entry.Action, entry.Target, entry.EnvironmentID, entry.Detail, entry.At)
}

// AuditFilter selects audit entries. An empty field matches everything.
type AuditFilter struct {
	Space, Actor, Action string
	// AccountActions also selects the account-wide entries that have one of these actions.
	AccountActions []string
	// Each of the Words must occur in an entry's actor, action, target or detail, ignoring case.
	Words []string
}

// AuditLog returns up to limit entries, newest first. cursor is empty, or the next of an earlier call for the same
// space; any other cursor fails with ErrNotFound.
func (t *Tx) AuditLog(filter AuditFilter, cursor string, limit int) (entries []AuditEntry, next string, err error) {
	scopes := []auditQuery{auditQuery{from: ` FROM audit WHERE TRUE`}.and(`space = ? AND NOT space_removed`, filter.Space)}
	if also := filter.AccountActions; len(also) > 0 {
		// Two queries use the indexes. With an OR, the database would sort all the entries of both.
		scopes = append(scopes, auditQuery{from: ` FROM audit WHERE space = '*'`}.and(`action IN (`+placeholders(len(also))+`)`, also...))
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
			condition, values := likeCondition(`actor || ' ' || action || ' ' || target || ' ' || detail`, word)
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
	return auditQuery{q.from + ` AND ` + condition, appendStrings(slices.Clip(q.args), values)}
}

const (
	newestFirst = ` ORDER BY at DESC, seq DESC, id DESC LIMIT ?`
	// newestFirstUnindexed is the same order, written so that no index matches it. The database then filters first,
	// instead of scanning the whole log in order for a few entries.
	newestFirstUnindexed = ` ORDER BY at + 0 DESC, seq DESC, id DESC LIMIT ?`
)

// auditPage merges the newest entries of disjoint queries.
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

// EditFilter selects the audit entries that record edits to one kind of object in one space.
type EditFilter struct {
	Space   string
	Actions []string
	// Target is empty for every object of the kind.
	Target string
}

func (e EditFilter) query() auditQuery {
	return auditQuery{` FROM audit WHERE space = ? AND NOT space_removed`, []any{e.Space}}.
		and(`action IN (`+placeholders(len(e.Actions))+`)`, e.Actions...).and(`target = ?`, e.Target)
}

// CountEdits counts the entries, which only ever grow in number.
func (t *Tx) CountEdits(edits EditFilter) (int, error) {
	query := edits.query()
	return get[int](t, `SELECT COUNT(*)`+query.from, query.args...)
}

// LastEdits returns the newest entries, newest first.
func (t *Tx) LastEdits(edits EditFilter, limit int) ([]AuditEntry, error) {
	entries, _, err := t.auditPage(newestFirstUnindexed, limit, edits.query())
	return entries, err
}

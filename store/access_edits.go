package store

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

package store

// EditFilter chooses the audit entries that changed the things of one kind, in one space.
type EditFilter struct {
	Space   string
	Actions []string
	// Target is empty for all of them.
	Target string
}

func (e EditFilter) from() (string, []any) {
	from, args := ` FROM audit WHERE space = ? AND NOT space_removed AND action IN (`+marks(len(e.Actions))+`)`, appendTexts([]any{e.Space}, e.Actions)
	if e.Target != "" {
		return from + ` AND target = ?`, append(args, e.Target)
	}
	return from, args
}

// CountEdits counts the entries, which only ever grow in number.
func (t *Tx) CountEdits(edits EditFilter) (int, error) {
	from, args := edits.from()
	return get[int](t, `SELECT COUNT(*)`+from, args...)
}

// LastEdits returns the newest entries, newest first.
func (t *Tx) LastEdits(edits EditFilter, limit int) ([]AuditEntry, error) {
	from, args := edits.from()
	entries, _, err := t.auditPage(newestOfFew, limit, auditQuery{from, args})
	return entries, err
}

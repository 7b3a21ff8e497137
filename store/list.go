package store

import (
	"slices"
	"strings"
)

// Filter chooses environments. The zero value is those that have not ended.
type Filter struct {
	WithEnded bool
	// Statuses, if there are any, beat WithEnded.
	Statuses         []string
	Owner, Blueprint string
	// Labels must all be there. Each is NAME, or NAME=VALUE.
	Labels []string
}

// ListEnvironments returns ids, newest first, starting after the environment with the id after, if any.
func (t *Tx) ListEnvironments(space string, filter Filter, after string, limit int) ([]string, error) {
	query, args := `SELECT id FROM environments WHERE space = ?`, []any{space}
	and := func(condition string, values ...string) {
		query, args = query+` AND `+condition, appendTexts(args, values)
	}
	if len(filter.Statuses) > 0 {
		filter.WithEnded = slices.Contains(filter.Statuses, "ended")
		and(`status IN (`+marks(len(filter.Statuses))+`)`, filter.Statuses...)
	}
	if !filter.WithEnded {
		and(`status <> 'ended'`)
	}
	if filter.Owner != "" {
		and(`owner = ?`, filter.Owner)
	}
	if filter.Blueprint != "" {
		and(`blueprint = ?`, filter.Blueprint)
	}
	const labelled = `EXISTS (SELECT 1 FROM environment_labels l WHERE l.environment_id = id AND l.name = ?`
	for _, label := range filter.Labels {
		if name, value, exact := strings.Cut(label, "="); exact {
			and(labelled+` AND l.value = ?)`, name, value)
		} else {
			and(labelled+`)`, name)
		}
	}
	if after != "" {
		and(`(created_at, id) < (SELECT created_at, id FROM environments WHERE id = ?)`, after)
	}
	return all[string](t, query+` ORDER BY created_at DESC, id DESC LIMIT ?`, append(args, limit)...)
}

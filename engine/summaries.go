package engine

import (
	"cmp"
	"context"

	"github.com/torq-env/torq/store"
)

// Summary is what a list shows of an environment.
type Summary = store.Summary

// Summaries is Environments without the grains and values, whose cost grows with each environment's size.
func (e *Engine) Summaries(ctx context.Context, caller Caller, filter Filter, cursor string, limit int) (Page[Summary], error) {
	return look(ctx, e, caller, Viewer, func(tx *store.Tx) (page Page[Summary], err error) {
		if err := cmp.Or(checkLimit(limit), checkCursor(tx, caller.Space, cursor), checkStatuses(filter.Statuses)); err != nil {
			return page, err
		}
		ids, err := tx.ListEnvironments(caller.Space, filter, cursor, limit+1)
		if err != nil {
			return page, err
		}
		if len(ids) > limit {
			ids, page.Next = ids[:limit], ids[limit-1]
		}
		page.Items, err = tx.Summaries(ids)
		return page, err
	})
}

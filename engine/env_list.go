package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/store"
)

// Filter chooses environments. The zero value is those that have not ended.
type Filter = store.Filter

// Search is the part of a Filter that matches in part, and in any case.
type Search = store.Search

var statuses = []lifecycle.Status{
	lifecycle.Launching, lifecycle.AwaitingApproval, lifecycle.Active, lifecycle.Updating, lifecycle.Failed, lifecycle.Ending, lifecycle.EndFailed, lifecycle.Ended,
}

// Environments lists up to limit environments, newest first, from where an earlier page's Next points.
func (e *Engine) Environments(ctx context.Context, caller Caller, filter Filter, cursor string, limit int) (Page[Environment], error) {
	return readAs(ctx, e, caller, Viewer, func(tx *store.Tx) (page Page[Environment], err error) {
		ids, err := pageOfIDs(tx, caller.Space, filter, cursor, limit)
		page.Items, page.Next = make([]Environment, len(ids.Items)), ids.Next
		for i := 0; i < len(ids.Items) && err == nil; i++ {
			page.Items[i], err = readView(tx, ids.Items[i])
		}
		return page, err
	})
}

// Summary is what a list shows of an environment.
type Summary = store.Summary

// Summaries is Environments without the grains and values, whose cost grows with each environment's size.
func (e *Engine) Summaries(ctx context.Context, caller Caller, filter Filter, cursor string, limit int) (Page[Summary], error) {
	return readAs(ctx, e, caller, Viewer, func(tx *store.Tx) (Page[Summary], error) {
		ids, err := pageOfIDs(tx, caller.Space, filter, cursor, limit)
		if err != nil {
			return Page[Summary]{}, err
		}
		summaries, err := tx.Summaries(ids.Items)
		return Page[Summary]{summaries, ids.Next}, err
	})
}

func pageOfIDs(tx *store.Tx, space string, filter Filter, cursor string, limit int) (page Page[string], err error) {
	if err := cmp.Or(checkLimit(limit), checkCursor(tx, space, cursor), checkStatuses(filter.Statuses)); err != nil {
		return page, err
	}
	if page.Items, err = tx.ListEnvironments(space, filter, cursor, limit+1); len(page.Items) > limit {
		page.Items, page.Next = page.Items[:limit], page.Items[limit-1]
	}
	return page, err
}

func checkCursor(tx *store.Tx, space, cursor string) error {
	// No name is empty, so an empty cursor finds nothing, and passes.
	id, err := tx.FindEnvironment(space, cursor)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if id != cursor {
		return badField("cursor", "the cursor %q is not from an earlier page", cursor)
	}
	return nil
}

func checkStatuses(given []string) error {
	known := make([]string, len(statuses))
	for i, status := range statuses {
		known[i] = string(status)
	}
	for _, status := range given {
		if !slices.Contains(known, status) {
			return badField("status", "%q is no status; there are: %s", status, strings.Join(known, ", "))
		}
	}
	return nil
}

// Package paging has the type of a page of a list.
package paging

import "github.com/torq-env/torq/engine/fault"

// Page is a part of a list. Next is the cursor of the page after it, and empty on the last.
type Page[T any] struct {
	Items []T
	Next  string
}

// CheckLimit fails unless a page may have at least one item.
func CheckLimit(limit int) error {
	if limit < 1 {
		return fault.Field("limit", "a page's limit must be 1 or more, not %d", limit)
	}
	return nil
}

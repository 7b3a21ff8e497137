package engine

// Page is a part of a list. Next is the cursor of the page after it, and empty on the last.
type Page[T any] struct {
	Items []T
	Next  string
}

func checkLimit(limit int) error {
	if limit < 1 {
		return badField("limit", "a page's limit must be 1 or more, not %d", limit)
	}
	return nil
}

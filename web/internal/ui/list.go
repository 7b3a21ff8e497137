package ui

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Matches reports whether every word of a search is a part of one of the texts, in any case.
func Matches(search string, texts ...string) bool {
	all := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(search)), func(word string) bool { return !strings.Contains(all, word) })
}

// RowID is the id of a row of a Live list. By it, focus and an open dialog stay with their row as others come and go.
func RowID(names ...string) string { return fmt.Sprintf("row-%x", strings.Join(names, "\n")) }

func (v Visit) page() *url.URL {
	if page, err := url.Parse(v.Address); err == nil {
		return page
	}
	return &url.URL{Path: "/"}
}

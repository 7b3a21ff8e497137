// Package shortlist keeps a list of names short enough for a message.
package shortlist

import (
	"fmt"
	"strings"
)

// Of joins the first dozen names, and counts the rest.
func Of(names []string) string { return First(12, names) }

// First joins at most shown names, and counts the rest.
func First(shown int, names []string) string {
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

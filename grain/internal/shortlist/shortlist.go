// Package shortlist keeps a list of names short enough for a message.
package shortlist

import (
	"fmt"
	"strings"
)

// Of joins the first few names, and counts the rest.
func Of(names []string) string {
	const shown = 12
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

package check

import (
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

func list(names []string, none string) string {
	const most = 12
	if len(names) == 0 {
		return none
	} else if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// suggest ends a message about a name that is not among the known ones.
func suggest(name string, known []string) string {
	if near, ok := nearest(name, known); ok {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return " (it has " + list(known, "none") + ")"
}

// nearest returns the known name that name is most likely a slip for.
func nearest(name string, known []string) (string, bool) {
	best, limit := "", min((len(name)+1)/2, 3)
	for _, candidate := range known {
		if candidate == name || max(len(name)-len(candidate), len(candidate)-len(name)) >= limit {
			continue
		}
		if distance := levenshtein.Distance(strings.ToLower(name), strings.ToLower(candidate), nil); distance < limit {
			best, limit = candidate, distance
		}
	}
	return best, best != ""
}

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}

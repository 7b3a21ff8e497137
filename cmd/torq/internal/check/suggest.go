package check

import (
	"cmp"

	"github.com/torq-env/torq/blueprint/suggest"
)

// hint ends a message about a name that is not among the known ones.
func hint(name string, known []string) string {
	return cmp.Or(suggest.Hint(name, known), " (it has "+cmp.Or(suggest.List(known), "none")+")")
}

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}

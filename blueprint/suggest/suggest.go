// Package suggest words the end of a message about an unknown name: the nearest known name by edit
// distance, or the names that do exist.
package suggest

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agext/levenshtein"

	"github.com/torq-env/torq/grain/shortlist"
)

const (
	maxCompared = 100 // bytes; edit distance is quadratic
	maxListed   = 30
)

// Nearest returns the known name that name is most likely a typo for.
func Nearest(name string, known []string) (string, bool) {
	if len(name) > maxCompared {
		return "", false
	}
	typed := fold(name)
	length := utf8.RuneCountInString(typed)
	best, bestDistance := "", min(len(typed)/4, 2)+1
	if len(typed) == 3 {
		bestDistance = 2
	}
	for _, candidate := range known {
		if candidate == name || abs(utf8.RuneCountInString(candidate)-length) >= bestDistance {
			continue
		}
		if d := distance(typed, fold(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best, best != ""
}

// Hint returns `; did you mean "x"?`, or nothing when no known name is near.
func Hint(name string, known []string) string {
	if nearest, ok := Nearest(name, known); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// HintOrList returns Hint, or else the known names.
func HintOrList(name string, known []string) string {
	if hint := Hint(name, known); hint != "" {
		return hint
	}
	return " (" + Existing(known) + ")"
}

// Existing says which names there are.
func Existing(known []string) string {
	if len(known) == 0 {
		return "there are none"
	}
	return "known: " + List(known)
}

// List joins names with commas, and cuts a long list short.
func List(names []string) string { return shortlist.First(maxListed, names) }

// fold hides case, the kind of dash, and the invisible characters that come with pasted text.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '_', r > unicode.MaxASCII && unicode.Is(unicode.Dash, r):
			return '-'
		case r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Zs):
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func abs(n int) int { return max(n, -n) }

// distance counts two swapped neighbours as one edit, where Levenshtein counts two.
func distance(a, b string) int {
	if len(a) == len(b) {
		i := 0
		for i < len(a) && a[i] == b[i] {
			i++
		}
		if i+1 < len(a) && a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
			return 1
		}
	}
	return levenshtein.Distance(a, b, nil)
}

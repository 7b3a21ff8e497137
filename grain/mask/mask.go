// Package mask hides known secrets in text, JSON and streams.
//
// Tools seldom print a secret as it was given, so each one is expanded into its forms: quoted,
// escaped, base64, and line by line. Long forms are cut into short pieces, which bounds both the
// cost of a match and how much a stream must hold back. The pieces are kept sorted. At each offset
// of a text a binary search finds the longest piece that starts there, and every run of matches
// that overlap or touch becomes one [Hidden]. A text with escape sequences or control characters
// is searched a second time, without them.
package mask

import (
	"maps"
	"slices"
	"sync"
)

// Hidden stands in for a secret.
const Hidden = "***"

// Set is a growing set of secrets. The zero value is empty and ready to use. It is safe for
// concurrent use, and secrets may be added while its writers are live.
type Set struct {
	mu sync.Mutex
	// pieces has the secrets that each piece is from.
	pieces map[string][]string
	built  *matcher // nil when pieces has changed
}

// Add hides secrets from now on, in each of their forms: raw, JSON-escaped, as Terraform quotes
// them, URL-escaped, base64 at any alignment, line by line, and wrapped. Anything under four bytes
// is left visible, as is a line with no letter or digit in a secret of several lines: hiding those
// would wreck the text around them.
func (s *Set) Add(secrets ...string) {
	for _, secret := range secrets {
		var found []string
		for _, form := range forms(secret) {
			found = appendPieces(found, flatten(form))
		}
		s.addPieces(secret, found)
	}
}

func (s *Set) addPieces(secret string, found []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pieces == nil {
		s.pieces = map[string][]string{}
	}
	alone := []string{secret}
	for _, piece := range found {
		if owners := s.pieces[piece]; owners == nil {
			s.pieces[piece], s.built = alone, nil
		} else if !slices.Contains(owners, secret) {
			s.pieces[piece] = append(owners, secret)
		}
	}
}

// Hide returns text with every secret replaced by [Hidden]. Secrets that overlap or touch are
// covered together.
func (s *Set) Hide(text string) string {
	return s.matcher().hide(text)
}

// matcher returns an immutable view of the secrets added so far.
func (s *Set) matcher() *matcher {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.built == nil {
		s.built = newMatcher(slices.Sorted(maps.Keys(s.pieces)))
	}
	return s.built
}

// Package mask hides known secrets in text, JSON and streams.
//
// Tools seldom print a secret as it was given, so each one is expanded into its forms: quoted, escaped, base64, and
// line by line. Long forms are cut into short pieces, which bounds both the cost of a match and how much a stream must
// hold back. The pieces are kept sorted. At each offset of a text a binary search finds the longest piece that starts
// there, and every run of matches that overlap or touch becomes one [Hidden]. A text with escape sequences or control
// characters is searched a second time, without them.
//
// A long secret has megabytes of pieces, so they are built only once there is a text to search, and
// sets with the same secrets share them.
package mask

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
)

// Hidden stands in for a secret.
const Hidden = "***"

// Set is a growing set of secrets. The zero value is empty and ready to use. It is safe for
// concurrent use, and secrets may be added while its writers are live.
type Set struct {
	mu      sync.Mutex
	entries []entry
	known   map[digest]bool
	built   *matcher // for entries[:count]
	count   int
}

// entry is a secret, or a JSON value that has some.
type entry struct {
	text   []byte
	isJSON bool
	also   *Spelling
	key    digest
}

const (
	// Entries of longEntry bytes or more get a table of their own, which runs with other short secrets can share.
	longEntry = 1 << 10
	// maxTables bounds the searches at each offset.
	maxTables = 8
)

// Add hides secrets from now on, in each of their forms: raw, JSON-escaped, as Terraform quotes them, URL-escaped,
// base64 at any alignment, line by line, and wrapped. Anything under four bytes is left visible, as is a line with no
// letter or digit in a secret of several lines: hiding those would wreck the text around them.
func (s *Set) Add(secrets ...string) {
	for _, secret := range secrets {
		s.add(entry{text: []byte(secret)})
	}
}

func (s *Set) add(e entry) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%t %p\n", e.isJSON, e.also)
	hash.Write(e.text)
	e.key = digest(hash.Sum(nil))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known = map[digest]bool{}
	}
	if !s.known[e.key] {
		s.known[e.key], s.entries = true, append(s.entries, e)
	}
}

// Hide returns text with every secret replaced by [Hidden]. Secrets that overlap or touch are covered together.
func (s *Set) Hide(text string) string {
	return s.matcher().hide(text)
}

// matcher returns an immutable view of the secrets added so far.
func (s *Set) matcher() *matcher {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.built != nil && s.count == len(s.entries) {
		return s.built
	}
	var tables []*table
	if s.built != nil && len(s.built.tables) < maxTables {
		tables = slices.Clip(s.built.tables)
	} else {
		s.count = 0
	}
	var short, long []entry
	for _, e := range s.entries[s.count:] {
		if len(e.text) < longEntry {
			short = append(short, e)
		} else {
			long = append(long, e)
		}
	}
	for _, entries := range [][]entry{short, long} {
		if len(entries) > 0 {
			slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.key[:], b.key[:]) })
			tables = append(tables, tableOf(entries))
		}
	}
	s.built, s.count = newMatcher(tables), len(s.entries)
	return s.built
}

package mask

import (
	"crypto/sha256"
	"slices"
	"strings"
	"sync"
	"time"
)

// table has the pieces of some secrets. It never changes once built.
type table struct {
	secrets []string
	pieces  []piece // sorted, each at least minLength long
	longest int
	starts  starts
}

// piece is a part of one form of a secret. If several secrets have it, it is listed once for each.
type piece struct {
	text   string
	secret int
}

func newTable(entries []entry) *table {
	t := &table{}
	for _, e := range entries {
		t.secrets = append(t.secrets, e.secrets()...)
	}
	t.secrets = distinct(t.secrets)
	var found []string
	for i, secret := range t.secrets {
		found = found[:0]
		for _, form := range forms(secret) {
			found = appendPieces(found, flatten(form))
		}
		for _, text := range distinct(found) {
			t.pieces, t.longest = append(t.pieces, piece{text, i}), max(t.longest, len(text))
			t.starts.add(text)
		}
	}
	slices.SortFunc(t.pieces, func(a, b piece) int { return strings.Compare(a.text, b.text) })
	return t
}

// search returns the index of the first piece that does not sort before text.
func (t *table) search(text string) (int, bool) {
	return slices.BinarySearchFunc(t.pieces, text, func(p piece, text string) int { return strings.Compare(p.text, text) })
}

// match returns the length of the longest piece that a flat text starts with, or 0.
func (t *table) match(text string) int {
	for len(text) >= minLength && t.starts.has(text) {
		i, found := t.search(text)
		if found {
			return len(text)
		}
		if i == 0 {
			break
		}
		// Any piece that starts text also starts the piece sorted just before text.
		before, shared := t.pieces[i-1].text, 0
		if strings.HasPrefix(text, before) {
			return len(before)
		}
		for before[shared] == text[shared] {
			shared++
		}
		text = text[:shared]
	}
	return 0
}

// continues reports whether a flat text is the start of a longer piece.
func (t *table) continues(text string) bool {
	if len(text) >= minLength && !t.starts.has(text) {
		return false
	}
	next, _ := t.search(text)
	for next < len(t.pieces) && t.pieces[next].text == text {
		next++
	}
	return next < len(t.pieces) && strings.HasPrefix(t.pieces[next].text, text)
}

// owners lists the secrets that have a piece.
func (t *table) owners(text string) (secrets []string) {
	for i, _ := t.search(text); i < len(t.pieces) && t.pieces[i].text == text; i++ {
		secrets = append(secrets, t.secrets[t.pieces[i].secret])
	}
	return secrets
}

// starts is a Bloom filter of each piece's first four bytes, so that most offsets need no search.
type starts [1 << 10]uint64

func hashStart(s string) uint32 {
	word := uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
	return word * 2654435761 >> 16
}

func (s *starts) add(text string) {
	h := hashStart(text)
	s[h/64] |= 1 << (h % 64)
}

func (s *starts) has(text string) bool {
	h := hashStart(text)
	return s[h/64]&(1<<(h%64)) != 0
}

const (
	// Below minSharedSize bytes of secrets, a table is quicker to build than to share.
	minSharedSize = 1 << 10
	// sharedFor and maxShared bound what stays in memory once the sets are gone.
	sharedFor = 10 * time.Second
	maxShared = 16
)

type digest [sha256.Size]byte

// shared caches recent tables, since every run of an environment hides the same secrets. The key is the digest of a
// table's secrets, so a set gets only a table that it could have built itself.
var shared = struct {
	sync.Mutex
	tables map[digest]func() *table
}{tables: map[digest]func() *table{}}

// tableOf builds or reuses the table of some entries, which must be sorted.
func tableOf(entries []entry) *table {
	size, hash := 0, sha256.New()
	for _, e := range entries {
		size += len(e.text)
		hash.Write(e.key[:])
	}
	if size < minSharedSize {
		return newTable(entries)
	}
	return share(digest(hash.Sum(nil)), entries)()
}

func share(key digest, entries []entry) func() *table {
	shared.Lock()
	defer shared.Unlock()
	if build := shared.tables[key]; build != nil {
		return build
	}
	if len(shared.tables) >= maxShared {
		clear(shared.tables)
	}
	shared.tables[key] = sync.OnceValue(func() *table { return newTable(entries) })
	time.AfterFunc(sharedFor, func() {
		shared.Lock()
		defer shared.Unlock()
		delete(shared.tables, key)
	})
	return shared.tables[key]
}

package mask

import (
	"crypto/sha256"
	"sync"
	"time"
)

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

package mask

import (
	"crypto/sha256"
	"sync"
	"time"
)

const (
	// worthSharing is the size of secrets whose table takes longer to build than to find.
	worthSharing = 1 << 10
	// sharedFor and maxShared bound what stays in memory once the sets are gone.
	sharedFor = 10 * time.Second
	maxShared = 16
)

type digest [sha256.Size]byte

// shared has the tables that were built lately, since every run of an environment hides the same secrets. A table is found
// by the digest of its secrets, so no set gets one that it could not have built.
var shared = struct {
	sync.Mutex
	tables map[digest]func() *table
}{tables: map[digest]func() *table{}}

// tableOf takes sorted entries.
func tableOf(entries []entry) *table {
	size, hash := 0, sha256.New()
	for _, e := range entries {
		size += len(e.text)
		hash.Write(e.key[:])
	}
	if size < worthSharing {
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

package store

import (
	"cmp"
	"maps"
	"slices"
	"sync"
)

// An event changes few of an environment's instances, so a load reads only those and takes the rest from the cache.
// Every write sets the instance's changed_at to the environment's next sequence, so the database knows which instances
// changed, whichever server changed them.

const setChangedAt = `changed_at = (SELECT sequence + 1 FROM environments WHERE id = instances.environment_id)`

// updateInstance must be used for every change to an instance's row. args are the parameters in assignments.
func (t *Tx) updateInstance(id, assignments string, args ...any) error {
	t.touched = slices.DeleteFunc(t.touched, func(touched string) bool { return touched == id })
	return t.exec(`UPDATE instances SET `+assignments+`, `+setChangedAt+` WHERE id = ?`, append(args, id)...)
}

// touchInstance must be called on a change to a row that a load joins to the instance: its open run, or its
// configuration's tools. Setting changed_at is deferred, since an updateInstance usually follows.
func (t *Tx) touchInstance(id string) { t.touched = append(t.touched, id) }

func (t *Tx) writeTouched() error {
	touched := slices.Compact(t.touched)
	t.touched = nil
	for _, id := range touched {
		if err := t.exec(`UPDATE instances SET `+setChangedAt+` WHERE id = ?`, id); err != nil {
			return err
		}
	}
	return nil
}

// instanceSet is one environment's instances at a sequence. It is shared, so it and its items are immutable.
type instanceSet[T any] struct {
	sequence int64
	ids      []string
	items    []*T
	// indexOf has the index of each name.
	indexOf map[string]int
	// sizes estimates each item's bytes, and size is their sum.
	sizes []int
	size  int
}

// rowKey is the part of an instance's row that locates it in an instanceSet.
type rowKey struct {
	ID, Name  string
	Position  int
	ChangedAt int64
}

const selectRowKey = `SELECT i.id, i.name, i.position, i.changed_at, `

// changedSince ends a query of instances, i. Its arguments are an environment's id and a sequence.
const changedSince = ` WHERE i.environment_id = ? AND i.changed_at > ?`

// change is an instance as it has just been read.
type change[T any] struct {
	rowKey
	item *T
	size int
}

// loadInstances returns an environment's instances at a sequence. read must return those that changed after a given
// sequence.
func loadInstances[T any](
	t *Tx, cached *cache[T], envID string, sequence int64, read func(t *Tx, envID string, after int64) ([]change[T], error),
) (instanceSet[T], error) {
	if err := t.writeTouched(); err != nil {
		return instanceSet[T]{}, err
	}
	last, ok := cached.get(envID)
	// This transaction's snapshot may be older than the cache.
	if !ok || last.sequence > sequence {
		last = instanceSet[T]{sequence: -1}
	}
	changes, err := read(t, envID, last.sequence)
	if err != nil {
		return instanceSet[T]{}, err
	}
	next := last.with(changes)
	next.sequence = sequence
	// Do not cache a change that the sequence does not cover yet, or older snapshots would see it.
	if !slices.ContainsFunc(changes, func(c change[T]) bool { return c.ChangedAt > sequence }) {
		t.cacheAfterCommit(func() { cached.put(envID, next) })
	}
	return next, nil
}

// with returns a copy that has the changes. No instance is ever removed or renamed, and a new one comes last.
func (l instanceSet[T]) with(changes []change[T]) instanceSet[T] {
	if len(changes) == 0 {
		return l
	}
	slices.SortFunc(changes, func(a, b change[T]) int { return cmp.Compare(a.Position, b.Position) })
	l.items, l.sizes = slices.Clone(l.items), slices.Clone(l.sizes)
	if _, known := l.indexOf[changes[len(changes)-1].Name]; !known {
		indexOf := make(map[string]int, len(l.indexOf)+len(changes))
		maps.Copy(indexOf, l.indexOf)
		l.ids, l.indexOf = slices.Clone(l.ids), indexOf
	}
	for _, c := range changes {
		at, known := l.indexOf[c.Name]
		if !known {
			at, l.indexOf[c.Name] = len(l.items), len(l.items)
			l.ids, l.items, l.sizes = append(l.ids, c.ID), append(l.items, nil), append(l.sizes, 0)
		}
		l.size += c.size - l.sizes[at]
		l.items[at], l.sizes[at] = c.item, c.size
	}
	return l
}

// SkipCache keeps the transaction's loads out of the cache, so that listing many environments does not evict the busy
// ones.
func (t *Tx) SkipCache() { t.skipCache = true }

// cacheAfterCommit defers a write to a cache until the transaction has committed.
func (t *Tx) cacheAfterCommit(write func()) {
	if !t.skipCache {
		t.cacheWrites = append(t.cacheWrites, write)
	}
}

const (
	// cacheSize is roughly the bytes that each of a cache's two generations holds.
	cacheSize = 4 << 20
	// rowSize estimates the bytes of an instance without its sealed values.
	rowSize = 1 << 10
)

// cache holds the latest instanceSet of recently loaded environments. When the newer generation is full, it replaces
// the older.
type cache[T any] struct {
	mu           sync.Mutex
	newer, older map[string]instanceSet[T]
	// size counts only the newer generation.
	size int
}

func (l *cache[T]) get(envID string) (instanceSet[T], bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.find(envID)
}

func (l *cache[T]) find(envID string) (found instanceSet[T], ok bool) {
	found, ok = l.newer[envID]
	if !ok {
		found, ok = l.older[envID]
	}
	return found, ok
}

func (l *cache[T]) put(envID string, next instanceSet[T]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last, ok := l.find(envID); ok && last.sequence > next.sequence {
		return
	}
	l.size -= l.newer[envID].size
	delete(l.newer, envID)
	delete(l.older, envID)
	// An entry that is over the limit by itself is still cached, since it is the most expensive to load.
	if l.newer == nil || len(l.newer) > 0 && l.size+next.size > cacheSize {
		l.newer, l.older, l.size = map[string]instanceSet[T]{}, l.newer, 0
	}
	l.newer[envID], l.size = next, l.size+next.size
}

func (l *cache[T]) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.newer, l.older, l.size = nil, nil, 0
}

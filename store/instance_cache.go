package store

import "sync"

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

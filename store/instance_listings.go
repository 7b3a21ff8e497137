package store

import "sync"

const (
	// listingsSize is about how many bytes of listings are kept, in each of two generations.
	listingsSize = 4 << 20
	// rowSize is about the bytes of an instance, less its sealed values.
	rowSize = 1 << 10
)

// listings keeps the last listing of the environments that were loaded lately.
type listings[T any] struct {
	mu           sync.Mutex
	newer, older map[string]listing[T]
	// size is that of the newer.
	size int
}

func (l *listings[T]) get(envID string) (listing[T], bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.find(envID)
}

func (l *listings[T]) find(envID string) (found listing[T], ok bool) {
	found, ok = l.newer[envID]
	if !ok {
		found, ok = l.older[envID]
	}
	return found, ok
}

func (l *listings[T]) keep(envID string, next listing[T]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last, ok := l.find(envID); ok && last.sequence > next.sequence {
		return
	}
	l.size -= l.newer[envID].size
	delete(l.newer, envID)
	delete(l.older, envID)
	// One that is too large by itself is kept all the same, since it is the dearest to load.
	if l.newer == nil || len(l.newer) > 0 && l.size+next.size > listingsSize {
		l.newer, l.older, l.size = map[string]listing[T]{}, l.newer, 0
	}
	l.newer[envID], l.size = next, l.size+next.size
}

func (l *listings[T]) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.newer, l.older, l.size = nil, nil, 0
}

package agent

import (
	"sync"
)

// folderLocks make the runs of one instance take turns: the next may be claimed while the last is
// still clearing their folder.
type folderLocks struct {
	mu   sync.Mutex
	held map[string]chan struct{}
}

func (f *folderLocks) lock(name string) (unlock func()) {
	mine := make(chan struct{})
	f.mu.Lock()
	if f.held == nil {
		f.held = map[string]chan struct{}{}
	}
	ahead := f.held[name]
	f.held[name] = mine
	f.mu.Unlock()
	if ahead != nil {
		<-ahead
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.held[name] == mine {
			delete(f.held, name)
		}
		close(mine)
	}
}

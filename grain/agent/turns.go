package agent

import (
	"sync"

	"github.com/torq-env/torq/grain/runner"
)

// folderLocks make the runs of one instance take turns: the next may be claimed while the last is
// still clearing their folder.
type folderLocks struct {
	mu   sync.Mutex
	held map[string]chan struct{}
	// begun has the head starts, whose folders are for whoever locks them next.
	begun map[string]*runner.HeadStart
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

// begin has a head start made in a folder that nobody uses, unless there are too many. It may return nil.
func (f *folderLocks) begin(name string, most int, start func() *runner.HeadStart) *runner.HeadStart {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.held[name] != nil || f.begun[name] != nil || len(f.begun) >= most {
		return nil
	} else if f.begun == nil {
		f.begun = map[string]*runner.HeadStart{}
	}
	begun := start()
	if begun != nil {
		f.begun[name] = begun
	}
	return begun
}

// take returns the head start in a folder that the caller has locked, if there is one.
func (f *folderLocks) take(name string) *runner.HeadStart {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer delete(f.begun, name)
	return f.begun[name]
}

func (f *folderLocks) holds(name string, begun *runner.HeadStart) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.begun[name] == begun
}

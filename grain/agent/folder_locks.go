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
	// headStarts wait in their folders for whoever locks those next.
	headStarts map[string]*runner.HeadStart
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

// begin calls start for a folder that nobody uses. It returns nil if the folder is in use, or there are too many head starts.
func (f *folderLocks) begin(name string, most int, start func() *runner.HeadStart) *runner.HeadStart {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.held[name] != nil || f.headStarts[name] != nil || len(f.headStarts) >= most {
		return nil
	} else if f.headStarts == nil {
		f.headStarts = map[string]*runner.HeadStart{}
	}
	headStart := start()
	if headStart != nil {
		f.headStarts[name] = headStart
	}
	return headStart
}

// take returns the head start in a folder that the caller has locked, if there is one.
func (f *folderLocks) take(name string) *runner.HeadStart {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer delete(f.headStarts, name)
	return f.headStarts[name]
}

func (f *folderLocks) holds(name string, headStart *runner.HeadStart) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.headStarts[name] == headStart
}

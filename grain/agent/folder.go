package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/sandbox"
)

const recordFile = "run.json"

// record is what the next agent needs to deliver a run, if this agent dies.
type record struct {
	Token string        `json:"token"`
	Lease time.Duration `json:"lease,omitempty"`
	// Name identifies the run in the file name of a rescued state.
	Name string `json:"name,omitempty"`
	// StateFiles are in rising order of precedence.
	StateFiles []string `json:"state_files,omitempty"`
	// Progress is the last report in which the run took or released a state's lock.
	Progress *grain.Progress `json:"progress,omitempty"`
	Result   *grain.Result   `json:"result,omitempty"`
}

// folder is a run's private folder.
type folder struct {
	dir string
	mu  sync.Mutex
	record
}

func createFolder(dir string, lease grain.Lease) (*folder, error) {
	earlier, err := openFolder(dir)
	if err != nil || earlier.Token != "" {
		return nil, fmt.Errorf("%s is left from an earlier run, and may hold its state; restart the agent to deliver that", dir)
	}
	if err := earlier.remove(); err != nil {
		return nil, err
	} else if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	f := &folder{dir: dir}
	name := fmt.Sprintf("%s-%.100s-%s", lease.Run.EnvID, lease.Run.Grain, lease.Run.ID)
	return f, f.update(func(r *record) { r.Token, r.Lease, r.Name = lease.Token, lease.Duration, name })
}

// openFolder gives an empty record for a folder that has nothing to deliver.
func openFolder(dir string) (*folder, error) {
	f := &folder{dir: dir}
	text, err := f.read(recordFile)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return nil, err
	}
	return f, json.Unmarshal(text, &f.record)
}

// update changes the record, durably.
func (f *folder) update(change func(*record)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.record)
	text, err := json.Marshal(f.record)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(f.dir, recordFile), text, 0o600, renameio.WithTempDir(f.dir))
}

func (f *folder) stateFiles() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.StateFiles
}

// remove drops the record first, so that a half-removed folder is never delivered again.
func (f *folder) remove() error {
	if err := os.RemoveAll(filepath.Join(f.dir, recordFile)); err != nil {
		return err
	}
	return sandbox.RemoveAll(f.dir)
}

// open opens a file in the folder, by its name or its whole path. The run can write to the folder, its record
// included, so neither a link nor a path may lead the agent out of it.
func (f *folder) open(name string, flag int) (*os.File, error) {
	dir, err := filepath.EvalSymlinks(f.dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return sandbox.OpenFile(root, strings.TrimPrefix(name, dir+string(filepath.Separator)), flag)
}

func (f *folder) read(name string) ([]byte, error) {
	file, err := f.open(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func (f *folder) write(name string, data []byte) error {
	file, err := f.open(name, os.O_CREATE|os.O_WRONLY|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// folderLocks serialise the runs of one instance, which share a folder: the next may be claimed while the previous one
// is still clearing it.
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

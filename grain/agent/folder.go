package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/torq-env/torq/grain"
)

const recordFile = "run.json"

// record is what the next agent needs to deliver a run, if this one dies.
type record struct {
	Token string        `json:"token"`
	Lease time.Duration `json:"lease,omitempty"`
	// Name says whose state it is, and is fit for a file's name.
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

var unfitForAName = regexp.MustCompile(`[^\w-]+`)

func createFolder(dir string, lease grain.Lease) (*folder, error) {
	earlier, err := openFolder(dir)
	if err != nil || earlier.Token != "" {
		return nil, fmt.Errorf("%s is left from an earlier run, and may hold its state; restart the agent to deliver that", dir)
	}
	if err := errors.Join(earlier.remove(), os.Mkdir(dir, 0o700)); err != nil {
		return nil, err
	}
	f := &folder{dir: dir}
	return f, f.begin(lease)
}

// begin records whose folder it is.
func (f *folder) begin(lease grain.Lease) error {
	name := unfitForAName.ReplaceAllString(fmt.Sprintf("%s-%.100s-%s", lease.Run.EnvID, lease.Run.Grain, lease.Run.ID), "_")
	return f.update(func(r *record) { r.Token, r.Lease, r.Name = lease.Token, lease.Duration, name })
}

// openFolder gives an empty record for a folder that has nothing to deliver.
func openFolder(dir string) (*folder, error) {
	f := &folder{dir: dir}
	text, err := os.ReadFile(filepath.Join(dir, recordFile))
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
	if os.RemoveAll(f.dir) == nil {
		return nil
	}
	// Some tools leave folders that their owner may not write to.
	_ = filepath.WalkDir(f.dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(f.dir)
}

package agent

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/sandbox"
)

// settleTime is how old a file's mtime must be before an unchanged mtime proves that the file is unchanged.
const settleTime = 2 * time.Second

// stateFiles remembers what the server has acknowledged of a run's state.
type stateFiles struct {
	shipped shippedState
	// refused is the server's error if it kept the newest state only as a recovery version.
	refused error
}

type shippedState struct {
	sum [sha256.Size]byte
	// file and modified are set only if the file was older than settleTime.
	file     string
	modified time.Time
}

// shipStates uploads the run's state, if that has changed.
func (j *job) shipStates(ctx context.Context) error {
	data, now, err := j.newestState(j.states.shipped)
	if data == nil {
		return err
	}
	if now.sum != j.states.shipped.sum {
		err := protocol.PutState.Send(ctx, once{j}, data)
		if err != nil && !isFinal(err) {
			return err
		}
		j.states.refused = err
	}
	j.states.shipped = now
	return nil
}

// newestState returns nil if there is no state, or if it is surely the known one. It skips a file that is empty, half
// written or outside the run's folder.
func (j *job) newestState(known shippedState) (data []byte, found shippedState, err error) {
	j.mu.Lock()
	data = j.unwritten
	j.mu.Unlock()
	if data != nil {
		return data, shippedState{sum: sha256.Sum256(data)}, nil
	}
	for _, file := range slices.Backward(j.folder.stateFiles()) {
		info, err := os.Stat(file)
		if err == nil && file == known.file && info.ModTime().Equal(known.modified) {
			break
		} else if err == nil {
			found = shippedState{}
			if time.Since(info.ModTime()) > settleTime {
				found = shippedState{file: file, modified: info.ModTime()}
			}
			data, err = j.folder.read(file)
			found.sum = sha256.Sum256(data)
		}
		if err == nil && (found.sum == known.sum || isWhole(data)) {
			return data, found, nil
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, sandbox.ErrForeign) {
			return nil, found, err
		}
	}
	return nil, found, nil
}

var unsafeInFileName = regexp.MustCompile(`[^\w-]+`)

// rescueState copies the run's state out of its folder, since no server has it.
func (j *job) rescueState() error {
	data, _, err := j.newestState(shippedState{})
	if data == nil {
		return err
	}
	dir := j.agent.Rescued
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file := filepath.Join(dir, unsafeInFileName.ReplaceAllString(j.folder.Name, "_")+".tfstate")
	if err := renameio.WriteFile(file, data, 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	j.agent.Log.Error("the server has no record of a run, as after a restore of its database; "+
		"the run's state is kept in a file, and torq will not destroy what only that knows", "file", file)
	return nil
}

func isWhole(state []byte) bool {
	_, err := grain.ReadState(state)
	return err == nil
}

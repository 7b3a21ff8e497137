package agent

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/torq-env/torq/grain"
)

// settled is how old a file's time must be before an unchanged time proves an unchanged file.
const settled = 2 * time.Second

// stateFiles remembers what the server has acknowledged of a run's state files.
type stateFiles struct {
	shipped map[string]shippedState
	// refused is set while the newest state is only a recovery version.
	refused error
}

type shippedState struct {
	sum [sha256.Size]byte
	// modified is zero until the file has settled.
	modified time.Time
}

// shipStates uploads each watched file that has changed. An empty or torn one is not a state.
func (j *job) shipStates(ctx context.Context) error {
	if j.states.shipped == nil {
		j.states.shipped = map[string]shippedState{}
	}
	for _, file := range j.folder.stateFiles() {
		if err := j.shipState(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) shipState(ctx context.Context, file string) error {
	last := j.states.shipped[file]
	info, err := os.Stat(file)
	if err != nil || info.ModTime().Equal(last.modified) {
		return unlessMissing(err)
	}
	var now shippedState
	if time.Since(info.ModTime()) > settled {
		now.modified = info.ModTime()
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return unlessMissing(err)
	}
	if now.sum = sha256.Sum256(data); now.sum != last.sum && isWhole(data) {
		err := j.agent.Server.PutState(ctx, j.token, data)
		if err != nil && !isFinal(err) {
			return err
		}
		j.states.refused = err
	}
	j.states.shipped[file] = now
	return nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func isWhole(state []byte) bool {
	_, err := grain.ReadState(state)
	return err == nil
}

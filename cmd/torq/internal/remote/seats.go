package remote

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/agent"
)

// recoverEvery is how soon a process notices that another of its pool has died.
const recoverEvery = 5 * time.Second

// pool is the folder that the processes of one agent share on a machine.
type pool string

// poolFolder is the same under a new token, and another for the same name in another space or
// account. A state that was offered there would be turned down for good, and so lost.
func poolFolder(h home.Home, welcome grain.Welcome, name string) pool {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", welcome.Account, welcome.Space, name))
	return pool(filepath.Join(string(h), "agents", fmt.Sprintf("%x", sum[:8])))
}

func (p pool) snapshots() string { return filepath.Join(string(p), "snapshots") }

// workDir is the folder of one live process.
type workDir struct {
	dir  string
	lock *flock.Flock
}

func (s workDir) runs() string { return filepath.Join(s.dir, "runs") }

// lockFreeDir takes the first that is free, so that a lone process has the same paths after each start.
func (p pool) lockFreeDir() (workDir, error) {
	for number := 1; ; number++ {
		if s, taken, err := tryLock(filepath.Join(string(p), strconv.Itoa(number))); taken || err != nil {
			return s, err
		}
	}
}

func tryLock(dir string) (s workDir, taken bool, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return s, false, err
	}
	s = workDir{dir, flock.New(filepath.Join(dir, "lock"))}
	taken, err = s.lock.TryLock()
	return s, taken, err
}

// leave removes the kept binary, unless a run is left, whose tools may still call it.
func (s workDir) leave() {
	if err := os.Remove(s.runs()); err == nil || os.IsNotExist(err) {
		_ = os.RemoveAll(filepath.Join(s.dir, "bin"))
	}
	_ = s.lock.Close()
}

// recoverAbandoned delivers what dead processes left in their seats, until claiming ends and all that it began is done.
func (p pool) recoverAbandoned(claiming, running context.Context, own *agent.Agent) {
	var deliveries sync.WaitGroup
	defer deliveries.Wait()
	for again := true; again; again = sleep(claiming, recoverEvery) {
		entries, _ := os.ReadDir(string(p))
		for _, entry := range entries {
			dir := filepath.Join(string(p), entry.Name())
			// A seat that was left in good order has no binary, and is not kept from a process that starts.
			if _, err := os.Stat(filepath.Join(dir, "bin")); err != nil {
				continue
			}
			if s, taken, _ := tryLock(dir); taken {
				deliveries.Go(func() {
					defer s.leave()
					heir := &agent.Agent{Server: own.Server, Runner: own.Runner, Dir: s.runs(), Rescued: own.Rescued, Log: own.Log}
					if err := heir.Recover(running); err != nil {
						own.Log.Warn("cannot read what another process left", "folder", dir, "error", err)
					}
				})
			}
		}
	}
}

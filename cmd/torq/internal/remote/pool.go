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

// poolFolder depends on the account, the space and the name, but not on the token. Another space would refuse the
// states that are left in it, and they would be lost.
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

// release removes the kept binary, unless a run is left, whose tools may still call it.
func (s workDir) release() {
	if err := os.Remove(s.runs()); err == nil || os.IsNotExist(err) {
		_ = os.RemoveAll(filepath.Join(s.dir, "bin"))
	}
	_ = s.lock.Close()
}

// recoverAbandoned uploads what dead processes left in their folders. It returns once claiming has ended and those
// uploads are done.
func (p pool) recoverAbandoned(claiming, running context.Context, own *agent.Agent) {
	var deliveries sync.WaitGroup
	defer deliveries.Wait()
	for again := true; again; again = sleep(claiming, recoverEvery) {
		entries, _ := os.ReadDir(string(p))
		for _, entry := range entries {
			dir := filepath.Join(string(p), entry.Name())
			// A folder that was released cleanly has no binary. Do not lock it, since a starting process may want it.
			if _, err := os.Stat(filepath.Join(dir, "bin")); err != nil {
				continue
			}
			if s, taken, _ := tryLock(dir); taken {
				deliveries.Go(func() {
					defer s.release()
					recovery := &agent.Agent{Server: own.Server, Runner: own.Runner, Dir: s.runs(), Rescued: own.Rescued, Log: own.Log}
					if err := recovery.Recover(running); err != nil {
						own.Log.Warn("cannot read what another process left", "folder", dir, "error", err)
					}
				})
			}
		}
	}
}

package agent

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner"
)

// headStartPatience is how long a head start outlasts the run before it, for its other dependencies' sake.
const headStartPatience = time.Minute

// workAhead is work, with a head start for the drafts that came with the lease. They begin only after the
// run's own init, which would otherwise wait for theirs at the provider cache.
func (a *Agent) workAhead(claiming, running context.Context, jobs *sync.WaitGroup, lease grain.Lease) {
	wanted, giveUp := context.WithCancel(claiming)
	outcome := a.work(running, lease, sync.OnceFunc(func() { a.startAhead(wanted, jobs, lease) }))
	if outcome == grain.Succeeded && len(lease.Drafts) > 0 {
		time.AfterFunc(headStartPatience, giveUp)
	} else {
		giveUp()
	}
}

func (a *Agent) startAhead(wanted context.Context, jobs *sync.WaitGroup, lease grain.Lease) {
	before := &job{agent: a, token: lease.Token}
	for _, draft := range lease.Drafts {
		dir := filepath.Join(a.Dir, draft.Instance)
		begun := a.folders.begin(draft.Instance, a.MaxRuns, func() *runner.HeadStart {
			// A folder that is there already may hold a state.
			if os.Mkdir(dir, 0o700) != nil {
				return nil
			}
			return a.Runner.Begin(dir, draft, before.Snapshot)
		})
		if begun != nil {
			jobs.Go(func() {
				<-wanted.Done()
				a.dropUnused(draft.Instance, begun)
			})
		}
	}
}

func (a *Agent) dropUnused(instance string, begun *runner.HeadStart) {
	defer a.folders.lock(instance)()
	if a.folders.holds(instance, begun) {
		a.folders.take(instance).Drop()
		(&job{agent: a, folder: &folder{dir: filepath.Join(a.Dir, instance)}}).clear()
	}
}

// takeFolder readies the locked folder of a run, and returns what carries the run out: its head start, if that serves.
func (j *job) takeFolder(ctx context.Context, lease grain.Lease) (carryOut func() grain.Result, err error) {
	dir := filepath.Join(j.agent.Dir, lease.Run.Instance)
	if begun := j.agent.folders.take(lease.Run.Instance); begun != nil {
		if j.folder = (&folder{dir: dir}); begun.Serves(ctx, lease.Run) && j.folder.begin(lease) == nil {
			return func() grain.Result { return begun.Finish(ctx, lease.Run, j) }, nil
		}
		begun.Drop()
	}
	j.folder, err = createFolder(dir, lease)
	return func() grain.Result { return j.agent.Runner.Run(ctx, dir, lease.Run, j) }, err
}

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

// headStartPatience is how long a head start is kept after the run before it, since its grain may have other dependencies.
const headStartPatience = time.Minute

// workWithHeadStarts is work, and gives a head start to the lease's drafts. They begin only after the
// run's own init, which would otherwise wait for theirs at the provider cache.
func (a *Agent) workWithHeadStarts(claiming, running context.Context, jobs *sync.WaitGroup, lease grain.Lease) {
	wanted, giveUp := context.WithCancel(claiming)
	outcome := a.work(running, lease, sync.OnceFunc(func() { a.beginHeadStarts(wanted, jobs, lease) }))
	if outcome == grain.Succeeded && len(lease.Drafts) > 0 {
		time.AfterFunc(headStartPatience, giveUp)
	} else {
		giveUp()
	}
}

func (a *Agent) beginHeadStarts(wanted context.Context, jobs *sync.WaitGroup, lease grain.Lease) {
	before := &job{agent: a, token: lease.Token}
	for _, draft := range lease.Drafts {
		dir := filepath.Join(a.Dir, draft.Instance)
		headStart := a.folders.begin(draft.Instance, a.MaxRuns, func() *runner.HeadStart {
			// A folder that is there already may hold a state.
			if os.Mkdir(dir, 0o700) != nil {
				return nil
			}
			return a.Runner.Begin(dir, draft, before.Snapshot)
		})
		if headStart != nil {
			jobs.Go(func() {
				<-wanted.Done()
				a.dropUnused(draft.Instance, headStart)
			})
		}
	}
}

func (a *Agent) dropUnused(instance string, headStart *runner.HeadStart) {
	defer a.folders.lock(instance)()
	if a.folders.holds(instance, headStart) {
		a.folders.take(instance).Drop()
		(&job{agent: a, folder: &folder{dir: filepath.Join(a.Dir, instance)}}).clear()
	}
}

// takeFolder readies the locked folder of a run, and returns what carries the run out: its head start, if that is usable.
func (j *job) takeFolder(ctx context.Context, lease grain.Lease) (carryOut func() grain.Result, err error) {
	dir := filepath.Join(j.agent.Dir, lease.Run.Instance)
	if headStart := j.agent.folders.take(lease.Run.Instance); headStart != nil {
		if j.folder = (&folder{dir: dir}); headStart.Serves(ctx, lease.Run) && j.folder.begin(lease) == nil {
			return func() grain.Result { return headStart.Finish(ctx, lease.Run, j) }, nil
		}
		headStart.Drop()
	}
	j.folder, err = createFolder(dir, lease)
	return func() grain.Result { return j.agent.Runner.Run(ctx, dir, lease.Run, j) }, err
}

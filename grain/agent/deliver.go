package agent

import (
	"context"
	"errors"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
)

// deliver hands over the last state, the log and the result, in that order, and only then clears the folder.
func (j *job) deliver(running context.Context, result grain.Result) {
	a := j.agent
	j.logs.close()
	if err := j.keepResult(result); err != nil {
		a.Log.Warn("cannot keep a run's result on disk", "error", err)
	}
	ctx, giveUp := context.WithCancel(context.WithoutCancel(running))
	defer giveUp()
	defer context.AfterFunc(running, func() { time.AfterFunc(shutdownTimeout, giveUp) })()

	if err := a.retry(ctx, protocol.PutState.Action, j.shipStates); err != nil {
		a.Log.Warn("a state is not delivered; the next start delivers it", "folder", j.folder.dir)
		return
	}
	// A refused state fails the run. But if the lease has gone, the server still wants the real outcome.
	if refused := j.states.refused; refused != nil && !errors.Is(refused, grain.ErrLeaseGone) && result.Outcome != grain.Failed {
		result = grain.Result{Outcome: grain.Failed, Reason: refused.Error(), Warnings: result.Warnings, Files: result.Files}
	}
	if j.logs.size() > chunkSize {
		_ = a.retry(ctx, protocol.AppendLog.Action, j.shipLog)
	} else {
		result.Log = j.logs.batch()
	}
	result.Progress = j.progress
	err := protocol.Finish.Send(ctx, j, result)
	if errors.Is(errors.Join(err, j.states.refused), grain.ErrLeaseUnknown) {
		if err := j.rescueState(); err != nil {
			a.Log.Error("the server has no record of a run, whose state stays in its folder", "folder", j.folder.dir, "error", err)
			return
		}
	}
	if err == nil || isFinal(err) {
		j.clear()
	}
}

// keepResult puts the result on disk, but only once the run's last state is there too.
func (j *job) keepResult(result grain.Result) error {
	if files := j.folder.stateFiles(); j.unwritten != nil && len(files) > 0 {
		if err := j.folder.write(files[len(files)-1], j.unwritten); err != nil {
			return err
		}
	}
	return j.folder.update(func(r *record) { r.Result = &result })
}

// recover delivers for a run whose agent died.
func (a *Agent) recover(running context.Context, dir string) {
	folder, err := openFolder(dir)
	if err != nil {
		a.Log.Error("cannot read a run's folder, which may hold a state; it is left as it is", "folder", dir, "error", err)
		return
	}
	j := &job{agent: a, token: folder.Token, folder: folder, progress: folder.Progress}
	if j.token == "" {
		j.clear()
		return
	}
	defer background(running, func(ctx context.Context) { j.keepLease(ctx, folder.Lease, func(error) {}) })()
	j.logs.resume(readJournal(dir))
	// The tools may take minutes to stop, and this agent may not last that long.
	stopShipping := background(running, j.keepShipping)
	result, err := a.Runner.Recover(running, dir)
	stopShipping()
	if err != nil {
		a.Log.Warn("a run's tools are still stopping; the next start delivers its state", "folder", dir, "error", err)
		return
	}
	if folder.Result != nil {
		result = *folder.Result
	} else {
		j.Log(grain.Note, "the agent died here, and its tools were stopped; what they printed after that is lost\n")
	}
	j.deliver(running, result)
}

func (j *job) clear() {
	if err := j.folder.remove(); err != nil {
		j.agent.Log.Warn("cannot remove a run's folder", "error", err)
	}
}

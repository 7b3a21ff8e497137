package lifecycle

import (
	"fmt"
	"time"

	"github.com/torq-env/torq/grain"
)

// start queues a run, unless a matrix around the instance has as many members running as it allows.
func (d *decider) start(in *Instance, action grain.Action) {
	if in.Run.Open() {
		in.Reason, d.waiting = "waits for a plan to stop", true
		return
	}
	if d.running == nil {
		d.running = map[string]map[string]bool{}
		d.each(d.countRun)
	}
	for member := in; member.Parent != ""; member = d.Instance(member.Parent) {
		limit, running := d.Instance(member.Parent).MaxParallel, d.running[member.Parent]
		if limit > 0 && len(running) >= limit && !running[member.Name] {
			in.Reason = fmt.Sprintf("waits for its turn: %s has max-parallel %d", member.Parent, limit)
			return
		}
	}
	in.Run = Run{Action: action}
	in.setRunStatus()
	d.countRun(in)
}

func (d *decider) countRun(in *Instance) {
	for member := in; in.working() && member.Parent != ""; member = d.Instance(member.Parent) {
		if d.running[member.Parent] == nil {
			d.running[member.Parent] = map[string]bool{}
		}
		d.running[member.Parent][member.Name] = true
	}
}

// watchRun keeps an instance in step with its open run, and gives up on a run whose agent is silent.
func (d *decider) watchRun(in *Instance) {
	switch run := in.Run; {
	case !run.Open():
	case run.Action.Inspects():
		if run.Claimed() && !d.now.Before(run.LeaseUntil) {
			in.Run = Run{}
		}
		d.wake(in.Run.LeaseUntil)
	case !run.Claimed():
		if d.env.Cancelled {
			in.fail("cancelled")
		}
	case d.now.Before(run.LeaseUntil):
		in.setRunStatus()
		d.wake(run.LeaseUntil)
	case !run.Applying:
		// It changed nothing, and without a lease it never will.
		in.restart("its agent stopped answering")
	case d.now.Before(run.Deadline) && d.env.EndMode != EndForce:
		in.set(GrainLost, fmt.Sprintf(
			"its agent stopped answering while changing resources; torq waits for its report until %s. "+
				"Start the agent again on the same disk or, if it is gone for good, retry the grain with --agent-is-dead",
			run.Deadline.UTC().Format(time.RFC3339)))
		d.wake(run.Deadline)
	default:
		in.abandon()
	}
}

func (in *Instance) setRunStatus() {
	status, reason := GrainRunning, ""
	switch {
	case !in.Run.Claimed() && in.Restarts > 0:
		status, reason = GrainQueued, "waits for an agent again: its last run was cut off"
	case !in.Run.Claimed():
		status, reason = GrainQueued, "waits for an agent"
	case in.Run.Cancel:
		reason = "stopping"
	}
	if in.Run.Action.Removes() {
		status = GrainDestroying
	}
	in.set(status, reason)
}

// restart closes a run that was cut off, so that the next decision asks for another.
func (in *Instance) restart(cause string) {
	in.Restarts++
	switch {
	case in.Run.Action == grain.Deprovision && !in.Run.Cancel && (in.Run.Applying || in.Restarts > maxRestarts):
		in.endDeprovisioning("its destroy-time provisioners were cut off: " + cause)
	case in.Restarts > maxRestarts:
		in.fail(fmt.Sprintf("%s, %d times in a row", cause, in.Restarts))
	case in.Run.Cancel:
		in.fail("cancelled; then " + cause)
	case in.Run.Action == grain.Provision && in.Run.Applying:
		in.fail(cause + ". A provisioner may have run in part, so it is not run again until you retry")
	case in.Run.Applying && in.Run.Action != grain.Destroy && (!in.Traits.Has(grain.Rerunnable) || in.Traits.Has(grain.RunsCommands)):
		in.fail(cause + ". Some of its commands may have run, so they are not run again until you retry")
	default:
		in.Run = Run{}
		in.set(GrainPending, cause)
	}
}

// abandon gives up on hearing from a lost run.
func (in *Instance) abandon() {
	in.loseTrack()
	in.restart("its agent never reported")
}

package lifecycle

import (
	"fmt"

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
	for member := in; member.Parent != ""; member = d.byName[member.Parent] {
		limit, running := d.byName[member.Parent].MaxParallel, d.running[member.Parent]
		if limit > 0 && len(running) >= limit && !running[member.Name] {
			in.Reason = fmt.Sprintf("waits for its turn: %s has max-parallel %d", member.Parent, limit)
			return
		}
	}
	in.queue(action)
	d.countRun(in)
}

func (d *decider) countRun(in *Instance) {
	for member := in; in.working() && member.Parent != ""; member = d.byName[member.Parent] {
		if d.running[member.Parent] == nil {
			d.running[member.Parent] = map[string]bool{}
		}
		d.running[member.Parent][member.Name] = true
	}
}

package lifecycle

import (
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
)

// launch starts every instance whose dependencies are deployed or skipped.
func (d *decider) launch() {
	d.wake(d.env.ExpiresAt)
	d.each(func(in *Instance) {
		if in.Status == GrainAtGate && d.env.Cancelled {
			in.fail("cancelled at its gate; nothing was applied")
		}
	})
	failures := map[string]string{}
	d.each(func(in *Instance) {
		if in.Status == GrainPending {
			d.advance(in, failures)
		}
	})
	d.sumUpLaunch()
	if d.Renders() {
		d.wake(d.now.Add(renderPatience))
	}
}

func (d *decider) advance(in *Instance, failures map[string]string) {
	var unmet []string
	for _, dependency := range d.dependencies(in) {
		if !dependency.settled() {
			unmet = append(unmet, dependency.Name)
		}
	}
	switch culprit, closed := d.failedUpstream(in, failures), d.closedAround(in); {
	case d.env.Cancelled:
		in.Gate = Gate{}
		in.Reason = "not started: the launch was cancelled"
	case culprit != "":
		in.Reason = "not started: " + culprit + " failed"
	case len(unmet) > 0:
		in.Reason = "waits for " + list(unmet)
	case closed != nil:
		in.Reason = "waits for " + closed.Name + " to start"
	case !in.Rendered:
		in.Reason = "ready"
		d.Render = append(d.Render, in.Name)
	case len(in.Approvals) > 0:
		next := in.Approvals[0]
		in.Gate = Gate{Digest: next.Digest}
		in.set(GrainAtGate, strings.TrimSuffix("waits for approval to start: "+next.Question, ": "))
	case d.isGroup(in):
		in.Reason = "waits for its grains"
		if !slices.ContainsFunc(d.members[in.Name], func(member *Instance) bool { return !member.settled() }) {
			d.Conclude = append(d.Conclude, in.Name)
		}
	case in.Gate.Approved:
		d.start(in, grain.Apply)
	default:
		d.start(in, grain.Deploy)
	}
}

// failedUpstream names a failed instance that this one needs, directly or not.
func (d *decider) failedUpstream(in *Instance, known map[string]string) string {
	culprit, seen := known[in.Name]
	if seen {
		return culprit
	}
	if closed := d.closedAround(in); closed != nil && closed.Status == GrainFailed {
		culprit = closed.Name
	}
	for _, needed := range d.needs(in) {
		switch {
		case culprit != "":
		case needed.Status == GrainFailed:
			culprit = needed.Name
		case needed.Status == GrainPending:
			culprit = d.failedUpstream(needed, known)
		}
	}
	known[in.Name] = culprit
	return culprit
}

func (d *decider) sumUpLaunch() {
	env := d.env
	atGate := env.names(func(in *Instance) bool { return in.Status == GrainAtGate })
	busy := env.names(func(in *Instance) bool { return in.Run.Open() })
	failed := env.names(func(in *Instance) bool { return in.Status == GrainFailed })
	undeployed := env.names(func(in *Instance) bool { return !in.settled() })
	switch {
	case len(atGate) > 0:
		env.set(AwaitingApproval, "waits for approval of "+list(atGate))
	case len(busy) > 0 || d.Renders():
		env.set(Launching, "")
	case len(undeployed) > 0 && env.Cancelled:
		env.set(Failed, "the launch was cancelled")
	case len(undeployed) > 0:
		env.set(Failed, list(failed)+" failed")
	case env.OutputsError != "":
		env.set(Failed, env.OutputsError)
	case !env.HasOutputs:
		d.RenderOutputs = true
		env.set(Launching, "")
	default:
		// A cancel that came too late stopped nothing.
		env.Cancelled = false
		env.set(Active, "")
	}
}

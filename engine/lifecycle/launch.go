package lifecycle

import "github.com/torq-env/torq/grain"

// launch starts every instance whose dependencies are deployed.
func (d *decider) launch() {
	d.wake(d.env.ExpiresAt)
	d.each(func(in *Instance) {
		if in.Status == GrainAtGate && d.env.Cancelled {
			in.fail("cancelled at its gate; nothing of the plan was applied")
		}
	})
	failures := map[string]string{}
	d.each(func(in *Instance) {
		if in.Status == GrainPending {
			d.advance(in, failures)
		}
	})
	d.sumUpLaunch()
	if len(d.Render) > 0 || d.RenderOutputs {
		d.wake(d.now.Add(renderPatience))
	}
}

func (d *decider) advance(in *Instance, failures map[string]string) {
	var unmet []string
	for _, name := range in.DependsOn {
		if d.byName[name].Status != GrainDeployed {
			unmet = append(unmet, name)
		}
	}
	switch culprit := d.failedUpstream(in, failures); {
	case d.env.Cancelled:
		in.Gate = Gate{}
		in.Reason = "not started: the launch was cancelled"
	case culprit != "":
		in.Reason = "not started: " + culprit + " failed"
	case len(unmet) > 0:
		in.Reason = "waits for " + list(unmet)
	case !in.Rendered:
		in.Reason = "ready"
		d.Render = append(d.Render, in.Name)
	case in.Gate.Approved:
		in.queue(grain.Apply)
	default:
		in.queue(grain.Deploy)
	}
}

// failedUpstream names a failed instance that this one needs, directly or not.
func (d *decider) failedUpstream(in *Instance, known map[string]string) string {
	culprit, seen := known[in.Name]
	if seen {
		return culprit
	}
	for _, name := range in.DependsOn {
		switch dependency := d.byName[name]; dependency.Status {
		case GrainFailed:
			culprit = name
		case GrainPending:
			culprit = d.failedUpstream(dependency, known)
		}
		if culprit != "" {
			break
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
	undeployed := env.names(func(in *Instance) bool { return in.Status != GrainDeployed })
	switch {
	case len(atGate) > 0:
		env.set(AwaitingApproval, "waits for approval of "+list(atGate))
	case len(busy) > 0 || len(d.Render) > 0:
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

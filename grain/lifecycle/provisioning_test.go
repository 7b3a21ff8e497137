package lifecycle

import (
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
)

func TestProvisionersStandBetweenAnApplyAndWhatFollows(t *testing.T) {
	provisioning, deprovisioning := applyingRun.doing(grain.Provision), applyingRun.doing(grain.Deprovision)
	due := func(in *Instance) {
		in.Owned, in.Provisioning = true, Provisioning{AtCreate: true, AtDestroy: true, Due: true}
	}
	during := func(run Run) Environment {
		return launching(at(GrainRunning, "a").with(due).in(run), at(GrainPending, "b", "a"))
	}
	leaving := func(run Run) Environment { return ending(EndDestroy, at(GrainDestroying, "a").with(due).in(run)) }
	finish := func(outcome grain.Outcome) func(*Environment) {
		return func(e *Environment) { e.Instances[0].Finish(grain.Result{Outcome: outcome, Reason: "exit code 3"}, "") }
	}
	retried := func(e *Environment) { e.Instances[0].Recovery.Policy.Retry = 1 }
	cancelled := func(e *Environment) { _ = e.Cancel() }
	lost := func(run Run) Run {
		run.LeaseUntil, run.Deadline = now, now
		return run
	}
	for name, c := range map[string]struct {
		env          Environment
		event        func(*Environment)
		want, reason string
	}{
		"they follow the apply": {
			during(applyingRun).with(func(e *Environment) { e.Instances[0].Provisioning.Due = false }),
			finish(grain.Succeeded), "launching: a=queued/provision b=pending", "",
		},
		"dependents follow them":       {during(provisioning), finish(grain.Succeeded), "launching: a=deployed b=queued/deploy", ""},
		"a failure holds dependents":   {during(provisioning), finish(grain.Failed), "failed: a=failed b=pending", "exit code 3"},
		"on-failure needs no apply":    {during(provisioning).with(retried), finish(grain.Failed), "launching: a=queued/provision b=pending", ""},
		"a step cut off waits":         {during(provisioning).with(retried), finish(grain.Interrupted), "failed: a=failed b=pending", "until you retry"},
		"so does a lost one":           {during(lost(provisioning)), nil, "failed: a=failed b=pending", "until you retry"},
		"one that never began is not":  {during(silentPlanning.doing(grain.Provision)), nil, "launching: a=queued/provision b=pending", ""},
		"an end interrupts them":       {leaving(provisioning), nil, "ending: a=running/provision!", ""},
		"teardown begins with them":    {leaving(Run{}), nil, "ending: a=destroying/deprovision", ""},
		"the destroy follows them":     {leaving(deprovisioning), finish(grain.Succeeded), "ending: a=destroying/destroy", ""},
		"and follows their failure":    {leaving(deprovisioning).with(retried), finish(grain.Failed), "ending: a=destroying/destroy", ""},
		"and follows their loss":       {leaving(lost(deprovisioning)), nil, "ending: a=destroying/destroy", ""},
		"but does not follow a cancel": {leaving(deprovisioning).with(cancelled), finish(grain.Failed), "end_failed: a=failed", ""},
		"a release runs none":          {leaving(Run{}), func(e *Environment) { _ = e.End(EndRelease) }, "ended: a=destroying", "left standing"},
	} {
		t.Run(name, func(t *testing.T) {
			env := c.env.Clone()
			if c.event != nil {
				c.event(&env)
			}
			next := Decide(env, now).Next
			if summary(next) != c.want || !strings.Contains(reasons(next), c.reason) || next.Instances[0].Accounting != Accounted {
				t.Errorf("got %s (%s), want %s (%s)", summary(next), reasons(next), c.want, c.reason)
			}
		})
	}
}

func TestUnapprovedProvisionersKeepAnEmptyPlanAtItsGate(t *testing.T) {
	for _, unapproved := range []bool{false, true} {
		env := launching(at(GrainRunning, "a").in(planningRun))
		in := &env.Instances[0]
		in.Gated, in.Provisioning.Unapproved = true, unapproved
		if err := env.BeginApply(in, grain.Intent{NoChanges: true}, now); (err != nil) != unapproved {
			t.Errorf("unapproved is %t, and the error %v", unapproved, err)
		}
	}
}

func TestLostProvisionersStayLostThroughAnEnd(t *testing.T) {
	env := Decide(ending(EndDestroy, at(GrainLost, "a").in(silentApplying.doing(grain.Provision))), now).Next
	if got, want := summary(env), "ending: a=lost/provision!"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	if err := env.Instances[0].DeclareAgentDead(); err != nil {
		t.Fatal(err)
	}
	if got, want := summary(Decide(env, now).Next), "ending: a=destroying/destroy"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

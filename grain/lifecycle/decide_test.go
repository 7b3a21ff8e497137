package lifecycle

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/grain"
)

type decideCase struct {
	env Environment
	// want is the summary of what follows, and says is a part of one of its reasons.
	want, says string
	wake       time.Time
	render     []string
}

func checkDecisions(t *testing.T, cases map[string]decideCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			d := Decide(c.env, now)
			if got := summary(d.Next); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if got := reasons(d.Next); !strings.Contains(got, c.says) {
				t.Errorf("the reasons %q lack %q", got, c.says)
			}
			if !d.WakeAt.Equal(c.wake) || !slices.Equal(d.Render, c.render) {
				t.Errorf("wakes at %v and renders %v, want %v and %v", d.WakeAt, d.Render, c.wake, c.render)
			}
		})
	}
}

func cancelled(e *Environment) { e.Cancelled = true }

func expiring(at time.Time) func(*Environment) { return func(e *Environment) { e.ExpiresAt = at } }

func TestDecideLaunch(t *testing.T) {
	unrendered := func(in *Instance) { in.Rendered = false }
	checkDecisions(t, map[string]decideCase{
		"only what is ready is rendered": {
			env:  launching(at(GrainPending, "a").with(unrendered), at(GrainPending, "b", "a").with(unrendered)),
			want: "launching: a=pending b=pending", says: "waits for a", render: []string{"a"}, wake: now.Add(renderTimeout),
		},
		"independent grains start together": {
			env:  launching(at(GrainPending, "c", "a", "b"), at(GrainPending, "a"), at(GrainPending, "b")),
			want: "launching: c=pending a=queued/deploy b=queued/deploy", says: "waits for a, b",
		},
		"a failure lets the others finish": {
			env:  launching(at(GrainFailed, "a"), at(GrainRunning, "b").in(applyingRun)),
			want: "launching: a=failed b=running/deploy", wake: soon,
		},
		"a failure is named all the way down": {
			env:  launching(at(GrainFailed, "a"), at(GrainPending, "b", "a"), at(GrainPending, "c", "b")),
			want: "failed: a=failed b=pending c=pending", says: "a failed | not started: a failed",
		},
		"a gate waits until the expiry": {
			env:  launching(at(GrainAtGate, "a")).with(expiring(later)),
			want: "awaiting_approval: a=awaiting_approval", says: "approval of a", wake: later,
		},
		"an approved plan is applied": {
			env:  launching(at(GrainPending, "a").with(func(in *Instance) { in.Gate = Gate{Digest: "p", Approved: true} })),
			want: "launching: a=queued/apply",
		},
		"outputs come before active": {
			env: launching(at(GrainDeployed, "a")), want: "launching: a=deployed", wake: now.Add(renderTimeout),
		},
		"a late cancel stops nothing": {
			env:  launching(at(GrainDeployed, "a")).with(func(e *Environment) { e.HasOutputs, e.Cancelled = true, true }),
			want: "active: a=deployed",
		},
		"bad outputs fail the launch": {
			env:  launching(at(GrainDeployed, "a")).with(func(e *Environment) { e.OutputsError = "no such output" }),
			want: "failed: a=deployed", says: "no such output",
		},
		"cancel closes gates and the queue": {
			env:  launching(at(GrainAtGate, "a"), at(GrainQueued, "b").in(waitingRun), at(GrainPending, "c")).with(cancelled),
			want: "failed: a=failed b=failed c=pending", says: "the launch was cancelled",
		},
	})
}

func TestDecideSilence(t *testing.T) {
	overdue, stopping := silentApplying, silentPlanning
	overdue.Deadline, stopping.Cancel = now, true
	checkDecisions(t, map[string]decideCase{
		"a plan is queued again": {
			env: launching(at(GrainRunning, "a").in(silentPlanning)), want: "launching: a=queued/deploy", says: "cut off",
		},
		"but not for ever": {
			env:  launching(at(GrainRunning, "a").in(silentPlanning).with(func(in *Instance) { in.Restarts = maxRestarts })),
			want: "failed: a=failed", says: "4 times in a row",
		},
		"nor after a cancel": {env: launching(at(GrainRunning, "a").in(stopping)), want: "failed: a=failed", says: "cancelled"},
		"an apply is lost": {
			env: launching(at(GrainRunning, "a").in(silentApplying)), want: "launching: a=lost/deploy", says: "11:00:00Z", wake: later,
		},
		"until its deadline":   {env: launching(at(GrainLost, "a").in(overdue)), want: "launching: a=queued/deploy"},
		"or its agent is back": {env: launching(at(GrainLost, "a").in(applyingRun)), want: "launching: a=running/deploy", wake: soon},
		"a lost grain keeps its dependencies": {
			env:  ending(EndDestroy, at(GrainDeployed, "a"), at(GrainLost, "b", "a").in(silentApplying)),
			want: "ending: a=deployed b=lost/deploy", says: "kept until b is gone", wake: later,
		},
		"so do several": {
			env:  ending(EndDestroy, at(GrainDeployed, "a"), at(GrainLost, "b", "a").in(silentApplying), at(GrainLost, "c", "a").in(silentApplying)),
			want: "ending: a=deployed b=lost/deploy c=lost/deploy", says: "kept until b, c are gone", wake: later,
		},
		"release waits for it too": {
			env: ending(EndRelease, at(GrainLost, "a").in(silentApplying)), want: "ending: a=lost/deploy", wake: later,
		},
		"force does not": {
			env: ending(EndForce, at(GrainLost, "a").in(silentApplying)), want: "ended: a=pending", says: "never arrived",
		},
	})
}

func TestDecideTeardown(t *testing.T) {
	destroyFailed := at(GrainFailed, "a").with(func(in *Instance) { in.Owned, in.DestroyFailed = true, true })
	retrying := func(retryAt, expiresAt time.Time) Environment {
		return ending(EndDestroy, destroyFailed).with(func(e *Environment) { e.RetryAt, e.ExpiresAt = retryAt, expiresAt })
	}
	checkDecisions(t, map[string]decideCase{
		"expiry begins with the dependents": {
			env:  launching(at(GrainDeployed, "a"), at(GrainDeployed, "b", "a")).with(expiring(now)),
			want: "ending: a=deployed b=destroying/destroy",
		},
		"expiry overrides a gate and a cancel": {
			env:  launching(at(GrainDeployed, "a"), at(GrainAtGate, "b", "a")).with(expiring(now)).with(cancelled),
			want: "ending: a=destroying/destroy b=skipped",
		},
		"only an apply may finish": {
			env:  ending(EndDestroy, at(GrainQueued, "a").in(waitingRun), at(GrainRunning, "b").in(planningRun), at(GrainRunning, "c").in(applyingRun)),
			want: "ending: a=skipped b=running/deploy! c=running/deploy", wake: soon,
		},
		"force interrupts even that": {
			env: ending(EndForce, at(GrainRunning, "a").in(applyingRun)), want: "ending: a=running/deploy!", wake: soon,
		},
		"release withdraws a destroy that has not begun": {
			env:  ending(EndRelease, at(GrainDeployed, "a").in(planningRun.doing(grain.Destroy))),
			want: "ending: a=destroying/destroy!", wake: soon,
		},
		"a kept grain keeps all that it needs": {
			env: ending(EndDestroy, at(GrainDeployed, "a"), at(GrainDeployed, "b", "a"),
				at(GrainDeployed, "c", "b").with(func(in *Instance) { in.Keep = true })),
			want: "ended: a=deployed b=deployed c=deployed", says: "left standing: a, b, c",
		},
		"a cancelled teardown stops": {
			env: ending(EndDestroy, at(GrainDeployed, "a")).with(cancelled), want: "end_failed: a=deployed", says: "was cancelled",
		},
		"no retry without an expiry": {env: retrying(earlier, time.Time{}), want: "end_failed: a=failed"},
		"no retry before the expiry": {env: retrying(earlier, later), want: "end_failed: a=failed", wake: later},
		"nor before the backoff":     {env: retrying(soon, earlier), want: "end_failed: a=failed", wake: soon},
		"a retry after both":         {env: retrying(now, earlier), want: "ending: a=destroying/destroy"},
		"the first backoff":          {env: retrying(time.Time{}, earlier), want: "end_failed: a=failed", wake: now.Add(firstBackoff)},
		"the longest backoff": {
			env:  retrying(time.Time{}, earlier).with(func(e *Environment) { e.EndFailures = 1000 }),
			want: "end_failed: a=failed", wake: now.Add(maxBackoff),
		},
	})
}

func TestALongListOfNamesIsCutShort(t *testing.T) {
	if got := joinNames(strings.Split("abcdefghij", "")); got != "a, b, c, d, e, f, g, h and 2 more" {
		t.Errorf("got %q", got)
	}
}

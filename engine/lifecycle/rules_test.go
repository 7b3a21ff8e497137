package lifecycle

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/grain"
)

// The rules in this file hold after every event in a world.

func (w *world) must(holds bool, format string, args ...any) {
	if !holds {
		w.t.Helper()
		w.t.Fatalf("%s\n%+v", fmt.Sprintf(format, args...), w.env)
	}
}

func (w *world) decidePurely(env Environment) Decision {
	untouched := env.Clone()
	for i := range untouched.Instances {
		untouched.Instances[i].DependsOn = slices.Clone(untouched.Instances[i].DependsOn)
	}
	decision := Decide(env, w.now)
	w.must(reflect.DeepEqual(env, untouched), "Decide changed its argument")
	w.must(reflect.DeepEqual(decision, Decide(env, w.now)), "equal arguments gave two decisions")
	again := Decide(decision.Next, w.now)
	w.must(!again.Expired, "the environment expired twice")
	again.Expired = decision.Expired
	w.must(reflect.DeepEqual(decision, again), "deciding again turned\n%+v\ninto\n%+v", decision, again)
	return decision
}

// checkWakeAt holds if nothing would change before the time to wake, so that no deadline is missed.
func (w *world) checkWakeAt() {
	wake := w.decision.WakeAt
	w.must(wake.IsZero() || wake.After(w.now), "the sweep would spin: it is to wake at %v", wake)
	w.must(!wake.IsZero() || len(w.decision.Render) == 0 && !w.decision.RenderOutputs, "a crash would leave a rendering undone")
	if wake.IsZero() {
		wake = w.now.AddDate(100, 0, 0)
	}
	w.must(reflect.DeepEqual(Decide(w.env, wake.Add(-time.Millisecond)).Next, w.env), "something is due before %v", wake)
}

// noticeAbandonedRun lets an unreported apply go only at its deadline, or by force.
func (w *world) noticeAbandonedRun(in *Instance) {
	g := w.grains[in.Name]
	if g.busyUntil.IsZero() || in.Run.ID == g.busyRun.ID {
		return
	}
	w.must(!w.now.Before(g.busyUntil) || w.env.EndMode == EndForce, "the apply of %s was given up on before its deadline", in.Name)
	g.abandon()
}

func (g *truth) abandon() {
	g.busyUntil, g.untracked = time.Time{}, g.untracked || g.busyRun.Action != grain.Destroy
}

func (w *world) awaitsRendering(name string) bool { return slices.Contains(w.decision.Render, name) }

func (w *world) expired() bool { return !w.env.ExpiresAt.IsZero() && !w.now.Before(w.env.ExpiresAt) }

// kept is true if the grain, or one that stands on it, is to be left standing.
func (w *world) kept(name string) bool {
	g := w.grains[name]
	return g.keep && g.standing || slices.ContainsFunc(w.env.Instances, func(other Instance) bool {
		return slices.Contains(other.DependsOn, name) && w.kept(other.Name)
	})
}

func (w *world) checkNewRun(in *Instance) {
	w.must(!w.env.Cancelled, "%s was queued after a cancel", in.Name)
	w.checkTurn(in)
}

// checkTurn holds when a run is queued, and again when it begins to change resources.
func (w *world) checkTurn(in *Instance) {
	g := w.grains[in.Name]
	w.must(g.busyUntil.IsZero(), "%s has two runs at once", in.Name)
	if in.Run.Action != grain.Destroy {
		w.must(w.env.EndMode == "" && !w.expired(), "%s deploys after the end", in.Name)
		w.must(in.Rendered, "%s deploys with no values", in.Name)
		for _, name := range in.DependsOn {
			w.must(w.grains[name].deployed, "%s starts before %s is deployed", in.Name, name)
		}
		return
	}
	w.must(w.env.EndMode == EndDestroy, "%s is destroyed in the mode %q", in.Name, w.env.EndMode)
	w.must(g.standing, "%s is destroyed, but owns nothing", in.Name)
	w.must(!w.kept(in.Name), "%s is destroyed, but was to be kept", in.Name)
	for _, other := range w.env.Instances {
		if slices.Contains(other.DependsOn, in.Name) {
			w.must(!w.grains[other.Name].standing && !other.Run.Open(), "%s is destroyed before %s", in.Name, other.Name)
		}
	}
}

func (w *world) checkBegin(in *Instance, intent grain.Intent) {
	w.checkTurn(in)
	g := w.grains[in.Name]
	w.must(!w.env.Cancelled, "%s begins to apply after a cancel", in.Name)
	if g.gated && in.Run.Action != grain.Destroy && !intent.NoChanges {
		w.must(g.approved != "" && g.approved == intent.PlanDigest, "%s applies %q, which nobody approved", in.Name, intent.PlanDigest)
	}
}

// checkStatus holds if what the environment says of itself is true.
func (w *world) checkStatus() {
	env := w.env
	w.must(env.EndMode != "" || !w.expired(), "the expiry was missed")
	w.must(env.Reason != "" || env.Status != Failed && env.Status != EndFailed, "it failed, and does not say why")
	left, _, _ := strings.Cut(env.Reason, ";")
	for _, in := range env.Instances {
		g := w.grains[in.Name]
		w.must(env.Status.Busy() || !in.Run.Open(), "%s has a run in an environment at rest", in.Name)
		w.must(env.Status != Active || g.deployed, "it is active without %s", in.Name)
		w.must(env.EndMode == "" || in.Status != GrainAtGate, "teardown waits at the gate of %s", in.Name)
		w.must(!g.standing || in.Status != GrainDestroyed && in.Status != GrainSkipped, "%s stands, but is %s", in.Name, in.Status)
		w.must(in.Reason != "" || !slices.Contains([]GrainStatus{GrainPending, GrainQueued, GrainAtGate, GrainFailed, GrainLost}, in.Status),
			"%s does not say why it is %s", in.Name, in.Status)
		if env.Status != Ended {
			continue
		}
		if g.standing || g.untracked {
			w.must(env.EndMode != EndDestroy || w.kept(in.Name), "teardown ended with %s still there", in.Name)
		}
		w.must(!g.standing || strings.HasPrefix(left, "left standing: ") && mentions(left, in.Name), "it does not say that %s is left", in.Name)
		w.must(!g.untracked || strings.Contains(env.Reason, "never arrived"), "it does not say that more of %s may remain", in.Name)
	}
}

func mentions(reason, name string) bool {
	return slices.Contains(strings.Fields(strings.ReplaceAll(reason, ",", "")), name)
}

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
	w.must(!wake.IsZero() || !w.decision.Renders(), "a crash would leave a rendering undone")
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
	g.busyUntil, g.untracked = time.Time{}, g.untracked || !g.busyRun.Action.Removes() && !g.unrepeatable
}

func (w *world) awaitsRendering(name string) bool { return slices.Contains(w.decision.Render, name) }

func (w *world) expired() bool { return !w.env.ExpiresAt.IsZero() && !w.now.Before(w.env.ExpiresAt) }

// kept is true if the grain, or one that stands on it, is to be left standing.
func (w *world) kept(name string) bool {
	g := w.grains[name]
	return g.keep && g.standing || slices.ContainsFunc(w.env.Instances, func(other Instance) bool {
		return w.grains[other.Name].keep && w.grains[other.Name].standing && w.comesAfter(other.Name, name)
	})
}

// comesAfter goes by names alone: a member's name begins with its group's.
func (w *world) comesAfter(late, early string) bool {
	for _, around := range w.env.Instances {
		for _, dependency := range around.DependsOn {
			if strings.HasPrefix(late, around.Name) && (strings.HasPrefix(early, dependency) || w.comesAfter(dependency, early)) {
				return true
			}
		}
	}
	return false
}

// done is true once a launch has nothing more to do for the grain itself.
func (w *world) done(name string) bool {
	g := w.grains[name]
	isGroup := slices.ContainsFunc(w.env.Instances, func(in Instance) bool { return in.Parent == name })
	return g.deployed || g.skips && w.env.Instance(name).Status == GrainSkipped || isGroup && g.opened && g.asks == 0
}

// checkOrder holds when an instance is rendered, and when it runs.
func (w *world) checkOrder(in *Instance) {
	for _, other := range w.env.Instances {
		w.must(!w.comesAfter(in.Name, other.Name) || w.done(other.Name), "%s starts before %s is done", in.Name, other.Name)
		around := other.Name != in.Name && strings.HasPrefix(in.Name, other.Name)
		w.must(!around || w.done(other.Name), "%s starts before its group %s has opened", in.Name, other.Name)
	}
}

func (w *world) checkParallel(group Instance) {
	running := map[string]bool{}
	for _, in := range w.env.Instances {
		if in.Run.Open() && strings.HasPrefix(in.Name, group.Name) {
			running[in.Name[:len(group.Name)+1]] = true
		}
	}
	w.must(len(running) <= group.MaxParallel, "%s runs %d members at once", group.Name, len(running))
}

func (w *world) checkNewRun(in *Instance) {
	w.must(!w.env.Cancelled, "%s was queued after a cancel", in.Name)
	w.checkTurn(in)
}

// checkTurn holds when a run is queued, and again when it begins to change resources.
func (w *world) checkTurn(in *Instance) {
	g := w.grains[in.Name]
	w.must(g.busyUntil.IsZero(), "%s has two runs at once", in.Name)
	w.checkProvisioners(in)
	if !in.Run.Action.Removes() {
		w.must(w.env.EndMode == "" && !w.expired(), "%s deploys after the end", in.Name)
		w.must(in.Rendered, "%s deploys with no values", in.Name)
		w.must(g.asks == 0 && !g.skips, "%s starts unapproved, or though it is skipped", in.Name)
		w.must(!g.unrepeatable, "the commands of %s run again unasked", in.Name)
		w.checkOrder(in)
		return
	}
	w.must(w.env.EndMode == EndDestroy, "%s is destroyed in the mode %q", in.Name, w.env.EndMode)
	w.must(g.standing, "%s is destroyed, but owns nothing", in.Name)
	w.must(!w.kept(in.Name), "%s is destroyed, but was to be kept", in.Name)
	for _, other := range w.env.Instances {
		if w.comesAfter(other.Name, in.Name) {
			w.must(!w.grains[other.Name].standing && !other.Run.Open(), "%s is destroyed before %s", in.Name, other.Name)
		}
	}
}

func (w *world) checkProvisioners(in *Instance) {
	switch g := w.grains[in.Name]; in.Run.Action {
	case grain.Provision:
		w.must(g.provisions && g.applied && !g.deployed, "%s is provisioned out of turn", in.Name)
	case grain.Deprovision:
		w.must(g.provisions && !g.tooLate, "%s is deprovisioned out of turn", in.Name)
		g.owed = false
	case grain.Destroy:
		w.must(!g.owed, "%s is destroyed without its provisioners", in.Name)
	default:
		w.must(!g.applied, "%s is applied again, when only its provisioners had failed", in.Name)
	}
}

func (w *world) checkBegin(in *Instance, intent grain.Intent) {
	w.checkTurn(in)
	g := w.grains[in.Name]
	w.must(!w.env.Cancelled, "%s begins to apply after a cancel", in.Name)
	if g.gated && !in.Run.Action.Removes() && in.Run.Action != grain.Provision && !intent.NoChanges {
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
		if in.MaxParallel > 0 && w.grains[in.Name].hidden == nil {
			w.checkParallel(in)
		}
		w.must(env.Status != Active || w.done(in.Name), "it is active without %s", in.Name)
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
		w.must(!g.standing || strings.HasPrefix(left, "left standing: ") && (mentions(left, in.Name) || mentions(left, "more")), "it does not say that %s is left", in.Name)
		w.must(!g.untracked || strings.Contains(env.Reason, "never arrived"), "it does not say that more of %s may remain", in.Name)
	}
}

func mentions(reason, name string) bool {
	return slices.Contains(strings.Fields(strings.ReplaceAll(reason, ",", "")), name)
}

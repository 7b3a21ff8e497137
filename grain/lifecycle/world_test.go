package lifecycle

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
)

const (
	lease   = time.Minute
	runTime = time.Hour
)

// world plays the engine, its agents and its users. It keeps its own account of what happened, so
// that the rules are not judged by their own flags.
type world struct {
	t        *rapid.T
	env      Environment
	decision Decision
	now      time.Time
	grains   map[string]*truth
	serial   int
}

// truth is what is really so of one grain.
type truth struct {
	gated, keep, skips bool
	// provisions is true if it has provisioners of both times. They are due once it is applied,
	// owed from the start of an apply until a run of the destroy-time ones, and tooLate once a destroy has begun.
	provisions, applied, owed, tooLate bool
	// asks counts the approvals that it still needs before it starts.
	asks int
	// opened is true once it is rendered, and not skipped.
	opened bool
	// hidden are members that appear only when it is rendered.
	hidden []Instance
	// standing is true from the start of an apply until a destroy has succeeded.
	standing bool
	deployed bool
	// untracked is true once an apply was given up on.
	untracked bool
	// unrepeatable is true from the start of a shell grain's commands, or of provisioners, until somebody asks for a retry.
	unrepeatable bool
	approved     string
	// busyUntil is set while tools may be changing resources, by the run busyRun.
	busyUntil time.Time
	busyRun   Run
}

func newWorld(t *rapid.T) *world {
	w := &world{t: t, now: now, env: Environment{Status: Launching}, grains: map[string]*truth{}}
	w.env.Instances = rapid.Permutation(w.drawGrains("", 6)).Draw(t, "order")
	if !w.chance(4, "no expiry") {
		w.env.ExpiresAt = now.Add(6 * time.Hour)
	}
	w.event(func(*Environment) error { return nil })
	return w
}

// drawGrains makes the members of a group, with all inside them that is known from the start.
func (w *world) drawGrains(group string, most int) (all []Instance) {
	var siblings []string
	for i := range rapid.IntRange(1, most).Draw(w.t, "grains") {
		in := Instance{Name: group + string(rune('a'+i)), Parent: group, Status: GrainPending}
		for _, other := range siblings {
			if w.chance(3, "edge") {
				in.DependsOn = append(in.DependsOn, other)
			}
		}
		g := &truth{}
		if w.grains[in.Name], siblings = g, append(siblings, in.Name); w.chance(5, "asks") {
			g.asks = rapid.IntRange(1, 2).Draw(w.t, "approvals")
		}
		switch {
		case len(group) < 2 && w.chance(5, "group"):
			in.MaxParallel = rapid.IntRange(0, 2).Draw(w.t, "max-parallel")
			if g.hidden = w.drawGrains(in.Name, 3); w.chance(2, "laid out") {
				all, g.hidden = append(all, g.hidden...), nil
			}
		case w.chance(5, "skips"):
			g.skips = true
		default:
			if !w.chance(4, "shell") {
				in.Traits = terraform.Terraform.Traits()
			}
			g.gated, g.keep = in.Traits.Has(grain.Plans) && w.chance(3, "gated"), w.chance(6, "keep")
			g.provisions = w.chance(3, "provisioners")
		}
		all = append(all, in)
	}
	return all
}

func (w *world) render(name string) {
	g := w.grains[name]
	w.event(func(e *Environment) error {
		w.checkOrder(e.Instance(name))
		if g.skips {
			e.Instance(name).Skip("its `when` is false")
			return nil
		}
		approvals := make([]Approval, g.asks)
		for i := range approvals {
			approvals[i].Digest = w.unique("approval")
		}
		e.Instance(name).SetRendered(g.gated, g.keep, approvals...)
		e.Instances, g.hidden, g.opened = append(e.Instances, g.hidden...), nil, true
		return nil
	})
}

// chance is true about once in n times, and shrinks to false.
func (w *world) chance(n int, label string) bool { return rapid.IntRange(1, n).Draw(w.t, label) == n }

func (w *world) unique(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, w.serial)
}

// event does what one of the engine's transactions does, and checks every rule on the way.
func (w *world) event(command func(*Environment) error) (accepted bool) {
	before, recorded := w.env, w.env.Clone()
	if err := command(&recorded); err != nil {
		w.must(reflect.DeepEqual(before, recorded), "a refusal changed something: %v", err)
		return false
	}
	w.decision = w.decidePurely(recorded)
	w.env = w.decision.Next.Clone()
	for i := range w.env.Instances {
		in := &w.env.Instances[i]
		w.noticeAbandonedRun(in)
		if in.Run.Open() && in.Run.ID == "" {
			w.checkNewRun(in)
			in.Run.ID = w.unique("run")
		}
	}
	w.t.Logf("%s", summary(w.env))
	w.must(before.Status != Ended || reflect.DeepEqual(before, w.env), "an ended environment changed")
	w.checkStatus()
	w.checkWakeAt()
	return true
}

// about is an event that cannot be refused, about one instance.
func (w *world) about(name string, command func(*Instance)) {
	w.event(func(e *Environment) error {
		command(e.Instance(name))
		return nil
	})
}

func (w *world) pass(by time.Duration) {
	w.now = w.now.Add(by)
	if due := w.decision.WakeAt; !due.IsZero() && !w.now.Before(due) {
		w.event(func(*Environment) error { return nil })
	}
}

func (w *world) end(mode EndMode) {
	w.event(func(e *Environment) error { return e.End(mode) })
}

func (w *world) retry(name string) (accepted bool) {
	return w.event(func(e *Environment) error {
		failed := e.names(func(in *Instance) bool { return in.Status == GrainFailed && strings.HasPrefix(in.Name, name) })
		err := e.Retry(name)
		for _, name := range failed {
			w.grains[name].unrepeatable = w.grains[name].unrepeatable && err != nil
		}
		return err
	})
}

func (w *world) approve(name, digest string) {
	w.event(func(e *Environment) error {
		waiting := e.Instance(name).Gate.Digest
		err := e.Instance(name).Approve(digest)
		if err == nil {
			w.must(digest == "" || digest == waiting, "approving %s let %s pass", digest, waiting)
			if g := w.grains[name]; g.asks > 0 {
				g.asks--
			} else {
				g.approved = waiting
			}
		}
		return err
	})
}

func (w *world) claim(name string) {
	w.about(name, func(in *Instance) { in.Claim(w.now.Add(lease), w.now.Add(runTime)) })
}

func (w *world) begin(name string, intent grain.Intent) (accepted bool) {
	return w.event(func(e *Environment) error {
		in, g := e.Instance(name), w.grains[name]
		repeated := in.Run.Applying
		err := e.BeginApply(in, intent, w.now)
		if err == nil && !repeated {
			w.checkBegin(in, intent)
			action := in.Run.Action
			g.standing, g.deployed, g.approved, g.tooLate = true, false, "", action == grain.Destroy
			g.unrepeatable = !in.Traits.Has(grain.Rerunnable) && !action.Removes() || action == grain.Provision
			if action == grain.Deploy || action == grain.Apply {
				in.ExpectProvisioners(g.provisions, g.provisions)
				g.applied, g.owed = false, g.provisions
			}
			g.busyUntil, g.busyRun = in.Run.Deadline, in.Run
		}
		return err
	})
}

func (w *world) finish(name string, outcome grain.Outcome) {
	w.about(name, func(in *Instance) {
		g := w.grains[name]
		if outcome == grain.Succeeded && !g.busyUntil.IsZero() {
			action := in.Run.Action
			g.standing, g.applied, g.unrepeatable = action != grain.Destroy, !action.Removes(), false
			g.deployed = g.applied && (!g.provisions || action == grain.Provision)
		}
		g.busyUntil = time.Time{}
		in.Finish(grain.Result{Outcome: outcome, Reason: "the tool's words"}, w.unique("plan"))
	})
}

// behave takes the next step that a sound engine, agent or approver would take for the grain, if any.
func (w *world) behave(name string) (acted bool) {
	in, g := w.env.Instance(name), w.grains[name]
	switch {
	case w.decision.RenderOutputs:
		w.event(func(e *Environment) error {
			e.HasOutputs = true
			return nil
		})
	case w.awaitsRendering(name):
		w.render(name)
	case slices.Contains(w.decision.FinishGroups, name):
		w.about(name, (*Instance).FinishGroup)
	case in.Status == GrainAtGate:
		w.approve(name, in.Gate.Digest)
	case !in.Run.Open():
		return false
	case !in.Run.Claimed():
		w.claim(name)
	case in.Run.Cancel:
		w.finish(name, grain.Failed)
	case in.Run.Applying:
		w.finish(name, grain.Succeeded)
	case in.Run.Action == grain.Deploy && g.gated:
		w.finish(name, grain.Planned)
	case !w.begin(name, grain.Intent{PlanDigest: in.Gate.Digest}):
		w.finish(name, grain.Failed)
	}
	return true
}

// settle has everyone behave until there is nothing to do.
func (w *world) settle() {
	for round, acted := 0, true; acted; round++ {
		w.must(round < 100, "the environment never settles")
		acted = false
		for _, in := range w.env.Instances {
			acted = w.behave(in.Name) || acted
		}
	}
	w.must(!w.env.Status.Busy(), "the environment is busy, with nothing for anyone to do")
}

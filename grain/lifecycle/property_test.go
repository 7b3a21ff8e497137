package lifecycle

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/torq-env/torq/grain"
)

// TestTheRulesHoldWhateverHappens checks the rules after each of many random events. It then has
// everyone behave, and the environment must come to rest, and to its end.
func TestTheRulesHoldWhateverHappens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		t.Repeat(w.actions())
		w.settle()
		if w.env.Status == Failed {
			w.must(w.retry(""), "a failed launch cannot be retried")
			w.settle()
			w.must(w.env.Status == Active || w.env.EndMode != "", "a retry did not finish the launch")
		}

		// Whatever state it is in, it goes down unasked if it has an expiry.
		if w.env.ExpiresAt.IsZero() {
			w.end(EndDestroy)
		}
		w.pass(1000 * time.Hour)
		w.settle()
		untracked := false
		for name, g := range w.grains {
			w.must(!g.standing || w.kept(name) || w.env.EndMode != EndDestroy, "%s outlived the teardown", name)
			untracked = untracked || g.untracked
		}
		w.must(w.env.Status == Ended || untracked, "the teardown did not end")
		w.end(EndForce)
		w.must(w.env.Status == Ended, "force did not end it")
	})
}

func (w *world) actions() map[string]func(*rapid.T) {
	// onAny does something to one of the instances that match, if there is any.
	onAny := func(match func(*Instance) bool, do func(name string)) func(*rapid.T) {
		return func(t *rapid.T) {
			if names := w.env.names(match); len(names) > 0 {
				do(rapid.SampledFrom(names).Draw(t, "grain"))
			}
		}
	}
	every := func(*Instance) bool { return true }
	claimed := func(in *Instance) bool { return in.Run.Claimed() }
	digest := func(name string) string {
		return rapid.SampledFrom([]string{w.env.Instance(name).Gate.Digest, "", "other"}).Draw(w.t, "digest")
	}
	progress := func(t *rapid.T) {
		for range rapid.IntRange(1, 6).Draw(t, "steps") {
			onAny(func(in *Instance) bool {
				return in.Run.Open() || in.Status == GrainAtGate || w.decision.Renders()
			}, func(name string) { w.behave(name) })(t)
		}
	}
	return map[string]func(*rapid.T){
		// Rapid favours the first names. Launches must get far enough for their teardown to matter.
		"advance": progress, "advance again": progress,
		"fail a rendering": onAny(func(in *Instance) bool {
			return w.awaitsRendering(in.Name) || slices.Contains(w.decision.FinishGroups, in.Name)
		}, func(name string) {
			w.about(name, func(in *Instance) { in.FailRendering("bad template") })
		}),
		"fail the outputs": func(*rapid.T) {
			if w.decision.RenderOutputs {
				w.event(func(e *Environment) error {
					e.OutputsError = "bad output"
					return nil
				})
			}
		},
		"claim": onAny(func(in *Instance) bool { return in.Run.Open() && !in.Run.Claimed() }, w.claim),
		"renew": onAny(claimed, func(name string) {
			w.about(name, func(in *Instance) { in.Run.LeaseUntil = w.now.Add(lease) })
		}),
		"begin": onAny(claimed, func(name string) {
			w.begin(name, grain.Intent{PlanDigest: digest(name), NoChanges: w.chance(4, "no changes")})
		}),
		"begin as the expiry passes": onAny(claimed, func(name string) {
			if w.now.Before(w.env.ExpiresAt) && w.chance(4, "late") {
				w.now = w.env.ExpiresAt
				w.begin(name, grain.Intent{PlanDigest: digest(name)})
			}
		}),
		"finish": onAny(claimed, func(name string) {
			outcomes := []grain.Outcome{grain.Failed, grain.Interrupted, grain.Stale, grain.Planned, grain.Succeeded}
			w.finish(name, rapid.SampledFrom(outcomes).Draw(w.t, "outcome"))
		}),
		"clock": func(t *rapid.T) {
			by := rapid.SampledFrom([]time.Duration{time.Second, lease, lease, runTime, -lease, 3 * time.Hour}).Draw(t, "by")
			if w.chance(3, "before the sweep") {
				w.now = w.now.Add(by)
			} else {
				w.pass(by)
			}
		},
		"approve": onAny(every, func(name string) { w.approve(name, digest(name)) }),
		"reject": onAny(every, func(name string) {
			w.event(func(e *Environment) error { return e.Instance(name).Reject(digest(name), "bob") })
		}),
		"cancel":    func(*rapid.T) { w.event((*Environment).Cancel) },
		"retry all": func(*rapid.T) { w.retry("") },
		"retry one": onAny(every, func(name string) { w.retry(name) }),
		"declare dead": onAny(claimed, func(name string) {
			w.event(func(e *Environment) error {
				err := e.Instance(name).DeclareAgentDead()
				if err == nil {
					w.grains[name].abandon()
				}
				return err
			})
		}),
		"extend": func(*rapid.T) {
			w.event(func(e *Environment) error { return e.Extend(time.Hour, now.Add(9*time.Hour), w.now) })
		},
		"stop": func(t *rapid.T) {
			if w.chance(3, "end") {
				w.end(rapid.SampledFrom([]EndMode{EndDestroy, EndDestroy, EndDestroy, EndRelease, EndForce}).Draw(t, "mode"))
			}
		},
	}
}

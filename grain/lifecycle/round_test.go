package lifecycle

import (
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
)

// rounds plays an environment whose grains and edges are drawn anew for each update. Like a world,
// it keeps its own account of what stands on what.
type rounds struct {
	t        *rapid.T
	env      Environment
	decision Decision
	now      time.Time
	// edges are those of the present round, and skips its grains whose when is false.
	edges map[string][]string
	skips map[string]bool
	// stands has what holds resources, with what those may need.
	stands       map[string][]string
	keep, agreed map[string]bool
}

func (r *rounds) must(holds bool, format string, args ...any) {
	if !holds {
		r.t.Helper()
		r.t.Fatalf(format+"\n%+v", append(args, r.env)...)
	}
}

func (r *rounds) chance(n int, label string) bool { return rapid.IntRange(1, n).Draw(r.t, label) == n }

func (r *rounds) decide() {
	r.decision = Decide(r.env, r.now)
	r.must(reflect.DeepEqual(Decide(r.decision.Next, r.now).Next, r.decision.Next), "deciding again changed something")
	r.env = r.decision.Next
	r.t.Log(summary(r.env))
}

func (r *rounds) place() {
	r.edges, r.skips, r.agreed = map[string][]string{}, map[string]bool{}, map[string]bool{}
	order := rapid.Permutation([]string{"a", "b", "c", "d", "e"}).Draw(r.t, "order")
	order = order[:rapid.IntRange(1, len(order)).Draw(r.t, "grains")]
	for i, name := range order {
		r.edges[name] = slices.DeleteFunc(slices.Clone(order[:i]), func(string) bool { return r.chance(2, "no edge") })
		r.skips[name] = r.chance(6, "skips")
		r.env.Place(Instance{Name: name, Traits: terraform.Terraform.Traits(), DependsOn: r.edges[name]})
	}
}

func (r *rounds) update(change Change) {
	removesAll := change == Rollback || r.chance(2, "yes")
	if r.env.Reopen(change, removesAll) != nil {
		r.must(r.env.Status.Busy() && change == Update || r.env.EndMode != "", "an environment at rest cannot be changed")
		return
	}
	r.must(!r.env.hasRuns(), "two changes run at once")
	r.place()
	for name := range r.stands {
		r.agreed[name] = removesAll
	}
}

// needs is what a grain may use in this round: all that it comes after, and that was deployed in it.
func (r *rounds) needs(name string) (all []string) {
	for _, other := range r.edges[name] {
		if in := r.env.Instance(other); in.Status == GrainDeployed {
			all = append(all, other)
		}
		all = append(all, r.needs(other)...)
	}
	return all
}

func (r *rounds) render(in *Instance) {
	if r.skips[in.Name] {
		in.Skip("when")
		return
	}
	in.SetRendered(false, r.chance(8, "keep"))
	in.Recovery.Policy = grain.OnFailure{
		Retry: rapid.IntRange(0, 1).Draw(r.t, "retry"), Backoff: time.Second,
		Then: rapid.SampledFrom([]string{"", "", "", grain.ThenIgnore, grain.ThenRollback}).Draw(r.t, "then"),
	}
	if in.Intact() && r.chance(2, "unchanged") {
		in.MarkUnchanged()
		r.stands[in.Name], r.keep[in.Name] = r.needs(in.Name), in.Keep
	}
}

func (r *rounds) run(in *Instance, failing bool) {
	in.Claim(r.now.Add(1000*time.Hour), r.now.Add(1000*time.Hour))
	destroy := in.Run.Action == grain.Destroy
	if in.Run.Action.Inspects() || failing && r.chance(5, "fails to plan") || r.env.BeginApply(in, grain.Intent{}, r.now) != nil {
		in.Finish(grain.Result{Outcome: grain.Failed}, "")
		return
	}
	if destroy {
		r.checkDestroy(in.Name)
	} else {
		r.stands[in.Name], r.keep[in.Name] = slices.Concat(r.stands[in.Name], r.needs(in.Name)), r.keep[in.Name] || in.Keep
	}
	switch {
	case failing && r.chance(4, "fails to apply"):
		if in.Finish(grain.Result{Outcome: grain.Failed}, ""); !destroy && in.Recovery.Policy.Then == grain.ThenIgnore {
			// Its author has said that it does not matter.
			r.stands[in.Name] = r.needs(in.Name)
		}
		return
	case destroy:
		delete(r.stands, in.Name)
	default:
		r.stands[in.Name], r.keep[in.Name] = r.needs(in.Name), in.Keep
	}
	in.Finish(grain.Result{Outcome: grain.Succeeded}, "")
}

func (r *rounds) checkDestroy(name string) {
	r.must(!r.keep[name], "%s is destroyed, but was to be kept", name)
	for other, needs := range r.stands {
		// What it needs only through others is held by those, for as long as they need it.
		direct := slices.Contains(needs, name) && !slices.ContainsFunc(needs, func(via string) bool { return via != name })
		r.must(!direct, "%s is destroyed while %s stands on it", name, other)
	}
	if r.env.EndMode != "" {
		return
	}
	_, placed := r.edges[name]
	r.must(!placed || r.skips[name], "%s is destroyed, but is wanted", name)
	r.must(r.agreed[name], "nobody agreed to destroy %s", name)
	for other := range r.edges {
		r.must(r.env.Instance(other).Settled(), "%s is destroyed before %s is deployed", name, other)
	}
}

// step does one thing that is due, and reports whether there was any.
func (r *rounds) step(failing bool) bool {
	defer r.decide()
	busy := r.env.names(func(in *Instance) bool {
		return in.Run.Open() || in.Status == GrainAtGate || slices.Contains(r.decision.Render, in.Name)
	})
	switch {
	case r.decision.RollBack:
		r.update(Rollback)
	case r.decision.RenderOutputs:
		r.env.HasOutputs = true
	case len(busy) == 0 && r.env.Status.Busy():
		r.must(r.decision.WakeAt.After(r.now), "it is busy, with nothing to do")
		r.now = r.decision.WakeAt
	case len(busy) == 0:
		return false
	default:
		switch in := r.env.Instance(rapid.SampledFrom(busy).Draw(r.t, "grain")); {
		case in.Run.Open():
			r.run(in, failing)
		case in.Status == GrainAtGate:
			r.agreed[in.Name] = in.Approve("") == nil
		default:
			r.render(in)
		}
	}
	return true
}

func TestUpdatesKeepTheRulesWhateverTheyChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := &rounds{t: t, now: now, env: Environment{Status: Launching}, stands: map[string][]string{}, keep: map[string]bool{}}
		r.place()
		r.decide()
		for range rapid.IntRange(1, 5).Draw(t, "rounds") {
			for steps := rapid.IntRange(0, 60).Draw(t, "steps left out"); steps < 60 && r.step(true); steps++ {
			}
			switch rapid.IntRange(0, 5).Draw(t, "then") {
			case 3:
				_ = r.env.Cancel()
			case 4:
				_ = r.env.Retry("")
			case 5:
				_ = r.env.Inspect(grain.Drift, r.env.names((*Instance).CanDrift))
			}
			r.decide()
			r.update(Update)
			r.decide()
		}
		for range rapid.IntRange(0, 30).Draw(t, "last steps") {
			r.step(true)
		}
		r.must(r.env.End(EndDestroy) == nil, "it cannot be ended")
		for r.decide(); r.step(false); {
		}
		r.must(r.env.Status == Ended, "the teardown did not end")
		left := slices.Collect(maps.Keys(r.stands))
		r.must(len(left) == 0 || slices.ContainsFunc(r.env.Instances, func(in Instance) bool { return in.kept() }), "%s outlived the teardown", left)
	})
}

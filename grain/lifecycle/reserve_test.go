package lifecycle

import (
	"testing"

	"github.com/torq-env/torq/grain"
)

var reservation = grain.Intent{Reserves: true, Ledger: []byte("{}")}

func planningWithLedger() Environment {
	return launching(at(GrainRunning, "a").in(planningRun).with(func(in *Instance) {
		in.Traits, in.Gated, in.Keep = grain.Plans|grain.Rerunnable|grain.KeepsLedger, true, true
	}))
}

func reserved(t *testing.T) Environment {
	env := planningWithLedger()
	if err := env.Reserve(env.Instance("a"), reservation, now); err != nil {
		t.Fatal(err)
	}
	return env
}

func TestAReservationAllowsNoApply(t *testing.T) {
	env := reserved(t)
	if in := env.Instance("a"); in.Run.Applying || env.BeginApply(in, grain.Intent{PlanDigest: "d"}, now) == nil {
		t.Errorf("a plan that nobody approved may be applied: %+v", in)
	}
}

func TestWhatAPlanReservedIsRemovedThoughTheGrainIsKept(t *testing.T) {
	for applies, want := range map[bool]grain.Action{false: grain.Destroy, true: ""} {
		env := reserved(t)
		in, result := env.Instance("a"), grain.Result{Outcome: grain.Planned}
		if applies {
			result.Outcome = grain.Succeeded
			if err := env.BeginApply(in, grain.Intent{NoChanges: true}, now); err != nil {
				t.Fatal(err)
			}
		}
		in.Finish(result, "d")
		env.beginEnd(EndDestroy)
		if next := Decide(env, now).Next; next.Instance("a").Run.Action != want {
			t.Errorf("applied: %t: want the run %q, got %+v", applies, want, next)
		}
	}
}

func TestAnUpdateRemovesAReservationUnasked(t *testing.T) {
	env := reserved(t)
	env.Instance("a").Finish(grain.Result{Outcome: grain.Failed}, "")
	env = Decide(env, now).Next
	if err := env.Reopen(Update, false); err != nil {
		t.Fatal(err)
	} else if next := Decide(env, now).Next; next.Instance("a").Run.Action != grain.Destroy {
		t.Errorf("got %+v", next)
	}
}

func TestReservationsThatAreRefused(t *testing.T) {
	for name, change := range map[string]func(*Environment, *Instance){
		"a dry run":    func(_ *Environment, in *Instance) { in.Run.Action = grain.Preview },
		"no ledger":    func(_ *Environment, in *Instance) { in.Traits = grain.Plans },
		"a cancel":     func(_ *Environment, in *Instance) { in.Run.Cancel = true },
		"the end":      func(env *Environment, _ *Instance) { env.EndMode = EndDestroy },
		"after expiry": func(env *Environment, _ *Instance) { env.ExpiresAt = earlier },
	} {
		env := planningWithLedger()
		in := env.Instance("a")
		if change(&env, in); env.Reserve(in, reservation, now) == nil || in.Owned {
			t.Errorf("%s: reserved: %+v", name, in)
		}
	}
}

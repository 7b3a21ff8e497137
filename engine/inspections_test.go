package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/engine/updates"
	"github.com/torq-env/torq/grain"
)

func TestADryRunPlansWhatWouldRunAndChangesNothing(t *testing.T) {
	s := parallelServer(t)
	env := s.launchWired()
	before := env.view()
	dry, err := s.Inspections.DryRun(t.Context(), alice, env.id, s.edit(blueprintOf("",
		module("net", "", "inputs: {name: << randAlphaNum 20 >>}"), module("db", "net", "inputs: {size: l}"),
		module("app", "", "inputs: {db: << .grains.db.outputs.id >>}"), module("new", ""),
		module("late", "", "inputs: {id: << .grains.new.outputs.id >>}"), with(module("guarded", ""), "approvals: [{name: go}]"))))
	check(t, err)
	failsWith(t, errOf(s.Inspections.FindDrift(t.Context(), alice, env.id, nil)), fault.ErrRefused, "being planned already")
	db := s.claim(grain.Preview, "db")
	refused(t, db.begin(""), "not applied")
	equal(t, db.input("size"), `"l"`)
	db.fail("bad module")
	s.look(grain.Preview, "new", "thing.new")
	equal(t, env.verdicts(dry.Number), "net=same db=failed app=unknown new=differs late=unknown guarded=unknown side=removed")
	after := env.view()
	after.Sequence = before.Sequence
	equal(t, after, before)
	env.tearDown("app", "side", "db", "net")
	equal(t, env.view().Status, "ended")
}

func TestDriftIsFoundAndFixedThroughWhatReadsIt(t *testing.T) {
	s := parallelServer(t)
	env := s.launchWired()
	failsWith(t, errOf(s.Updates.FixDrift(t.Context(), alice, env.id, updates.Consent{})), fault.ErrRefused, "no drift is known")
	found := must(s.Inspections.FindDrift(t.Context(), alice, env.id, nil))(t)
	s.look(grain.Drift, "net")
	s.look(grain.Drift, "db", "thing.db")
	env.is("active: net=deployed db=deployed app=deployed side=deployed")
	equal(t, env.verdicts(found.Number), "net=same db=differs app=planning side=planning ...")
	s.look(grain.Drift, "app")
	s.look(grain.Drift, "side")
	equal(t, fmt.Sprint(env.grain("db").Drifted, env.count("drifted: db"), env.view().LastDrift), "true 1 1")

	check(t, errOf(s.Updates.FixDrift(t.Context(), alice, env.id, updates.Consent{})))
	s.make("db", "new")
	s.make("app", "1")
	equal(t, fmt.Sprint(env.view().Status, env.view().Revision, env.grain("db").Drifted), "active1 false")
}

func TestScheduledDriftGivesWayToEverythingElse(t *testing.T) {
	s := parallelServer(t)
	text := blueprintOf("drift: {every: 1h}\nduration: {default: 7d}\ninputs: {n: {default: 1}}", module("a", "", "inputs: {n: << .inputs.n >>}"), module("b", ""))
	env := s.launch(text)
	s.deploy("a", "b")
	s.pass(59 * time.Minute)
	s.idle()
	s.pass(17 * time.Minute)
	s.launch(single, func(l *envs.Launch) { l.NoExpiry = true })
	s.deploy("app")
	for range 8 {
		a := s.claim(grain.Drift, "a")
		s.idle()
		a.fail("no credentials")
		s.look(grain.Drift, "b", "thing.b")
		s.pass(time.Hour)
	}
	equal(t, env.count("drifted: b"), 1)
	equal(t, env.verdicts(8), "a=failed b=differs")
	failsWith(t, errOf(s.Inspections.Get(t.Context(), alice, env.id, 1, 0)), fault.ErrNotFound)

	looking := s.claim(grain.Drift, "a")
	env.update(giving("n", "2"))
	equal(t, looking.renew(), true)
	s.idle()
	looking.fail("cancelled")
	s.deploy("a")
	env.is("active: a=deployed b=deployed")
}

func TestATeardownIsPlannedWithoutBeginning(t *testing.T) {
	s, env := deployed(t, blueprintOf("", module("db", "", "mode: no-termination"), module("app", "")), "db", "app")
	preview := must(s.Inspections.PreviewTeardown(t.Context(), alice, env.id, ""))(t)
	s.look(grain.PreviewDestroy, "app", "thing.app")
	equal(t, env.verdicts(preview.Number), "db=same app=differs")
	env.is("active: db=deployed app=deployed")

	// A real one waits for such a plan to stop, and one whose agent is silent holds nothing up for long.
	check(t, errOf(s.Inspections.PreviewTeardown(t.Context(), alice, env.id, "app")))
	s.claim(grain.PreviewDestroy, "app")
	env.end(teardown.End{})
	s.idle()
	s.pass(time.Minute)
	s.destroy("app")
	equal(t, env.view().Status, "ended")
}

func TestAnInspectionClaimsAndStoresNoState(t *testing.T) {
	s, env := deployed(t, single, "app")
	before := env.state("app")
	named := module("db", "", "provisioner-id: shared")
	check(t, errOf(s.Inspections.DryRun(t.Context(), alice, env.id, s.edit(blueprintOf("", module("app", "", "inputs: {n: 2}"), named)))))
	app, db := s.claim(grain.Preview, "app"), s.claim(grain.Preview, "db")
	refused(t, app.claimState(bucket, "", 0, 0), "its settings now lead to")
	check(t, app.put(stateOf(app.Instance, 9, "other")))
	equal(t, env.state("app"), before)
	refused(t, db.claimState(bucket, "theirs", 1, 1), "already has resources")
	check(t, db.claimState(bucket, "", 0, 0))

	s.launch(blueprintOf("", named))
	check(t, s.claim(grain.Deploy, "db").claimState(bucket, "", 0, 0))
	refused(t, db.claimState(managed, "", 0, 0), "provisioner-id shared is held")
}

func TestADryRunDoubtsWhatComesAfterAGrainThatItCannotPlan(t *testing.T) {
	s := parallelServer(t)
	chain := blueprintOf("inputs: {size: {default: s}}", module("last", "db"), module("db", "net"), module("net", "", "inputs: {size: << .inputs.size >>}"))
	env := s.launch(chain)
	s.deploy("net", "db", "last")
	kept := must(s.Inspections.DryRun(t.Context(), alice, env.id, giving("size", `"m"`)))(t)
	s.look(grain.Preview, "net", "thing.net")
	equal(t, env.verdicts(kept.Number), "last=same db=same net=differs")
	doubted := must(s.Inspections.DryRun(t.Context(), alice, env.id, giving("size", `"l"`)))(t)
	s.claim(grain.Preview, "net").fail("bad module")
	equal(t, env.verdicts(doubted.Number), "last=unknown db=unknown net=failed")
}

func TestAnActiveEnvironmentSaysWhatWasNotChecked(t *testing.T) {
	s, env := deployed(t, blueprintOf("", module("app", "")), "app")
	check(t, errOf(s.Inspections.FindDrift(t.Context(), alice, env.id, nil)))
	s.claim(grain.Drift, "app").fail("no credentials")
	equal(t, env.view().Reason, "the last drift check could not check app")
	check(t, errOf(s.Inspections.FindDrift(t.Context(), alice, env.id, nil)))
	equal(t, env.view().Reason, "the last drift check could not check app")
	s.look(grain.Drift, "app")
	equal(t, env.view().Reason, "")
}

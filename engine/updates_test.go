package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/gates"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/engine/updates"
	"github.com/torq-env/torq/grain"
)

// wired has app read one output of db, and side another.
var wired = blueprintOf("inputs: {size: {default: s}}\noutputs: {id: {value: << .grains.db.outputs.id >>}}",
	module("net", "", "inputs: {name: << randAlphaNum 20 >>}"),
	module("db", "net", "inputs: {size: << .inputs.size >>}"),
	module("app", "", "inputs: {db: << .grains.db.outputs.id >>}"),
	module("side", "", "inputs: {db: << .grains.db.outputs.other >>}"))

func (s *server) launchWired() environment {
	env := s.launch(wired)
	for _, name := range []string{"net", "db", "app", "side"} {
		s.make(name, "1")
	}
	return env
}

func TestAnUpdateRunsOnlyWhatItChanges(t *testing.T) {
	s := parallelServer(t)
	env := s.launchWired()
	env.update(updates.Update{})
	env.is("active: net=deployed db=deployed app=deployed side=deployed")

	env.update(giving("size", `"l"`))
	env.is("updating: net=deployed db=queued app=deployed side=deployed")
	failsWith(t, env.tryUpdate(giving("size", `"xl"`)), fault.ErrRefused, "is updating")
	failsWith(t, env.rollback(0), fault.ErrRefused, "is updating")
	s.restart(0)
	db := s.make("db", "2")
	equal(t, db.input("size")+db.Tools.Terraform, `"l"`+tools.Terraform)
	equal(t, s.make("app", "1").input("db"), `"2"`)
	s.idle()
	view := env.view()
	equal(t, fmt.Sprint(view.Status, view.Revision, texts(view.Outputs), texts(view.Inputs)), `active3 map[id:"2"] map[size:"l"]`)
	equal(t, env.count("alice updated: revision 3: inputs size"), 1)
	equal(t, env.count("net "), 3)

	failsWith(t, env.tryUpdate(updates.Update{Run: []string{"nte"}}), fault.ErrInvalid, `no grain "nte"`)
	env.update(updates.Update{Run: []string{"side"}})
	s.make("side", "1")
	equal(t, env.view().Status, "active")
}

func TestAnUpdateFollowsTheFilesThatAGrainReads(t *testing.T) {
	s := parallelServer(t)
	files := map[string]string{
		"a/terragrunt.hcl": `terraform { source = "../modules/a" }`, "modules/a/main.tf": "",
		"b/terragrunt.hcl": "dependency \"a\" { config_path = \"../a\" }\ninputs = { id = dependency.a.outputs.id }",
		"c/terragrunt.hcl": "dependency \"a\" { config_path = \"../a\" }\ninputs = { id = dependency.a.outputs.other }",
	}
	unit := func(name, dependsOn string) string {
		return declare(name, "terragrunt", dependsOn, "source: {path: "+name+"}")
	}
	text := blueprintOf("", unit("a", ""), unit("b", "a"), unit("c", "a"))
	s.snapshot = s.repository(files)
	env := s.launch(text)
	s.make("a", "1")
	s.make("b", "1")
	s.make("c", "1")

	files["modules/a/main.tf"] = "# edited"
	s.snapshot = s.repository(files)
	env.update(s.edit(text))
	s.make("a", "2")
	equal(t, string(s.make("b", "1").Upstream[0].Outputs["id"].Value), `"2"`)
	env.is("active: a=deployed b=deployed c=deployed")

	// c is torn down from the snapshot that it was applied from, and still finds a, which has moved on.
	env.tearDown("b")
	c := s.claim(grain.Destroy, "c")
	equal(t, fmt.Sprint(c.Spec.Source.Snapshot == s.snapshot, len(c.Upstream)), "false 1")
}

func TestLatestTakesNewCommitsAndNothingElseDoes(t *testing.T) {
	s := parallelServer(t)
	text := blueprintOf(published+"\ninputs: {n: {default: 1}}", module("app", "", "inputs: {n: << .inputs.n >>}"))
	repo, _ := s.newInfra("v1", map[string]string{"blueprints/web.yaml": text})
	env := s.start(mia, envs.Launch{Blueprint: "web"})
	s.make("app", "1")
	newer := repo.Commit(map[string]string{"module/main.tf": "v2"})
	check(t, s.sync())
	equal(t, env.view().NewerCommits, map[string]string{"infra": newer})

	update := func(caller access.Caller, update updates.Update) error {
		return errOf(s.Updates.Update(t.Context(), caller, env.id, update))
	}
	failsWith(t, update(mia, s.edit(single)), fault.ErrForbidden, "developer")
	failsWith(t, update(as("dev", access.Developer), updates.Update{}), fault.ErrForbidden, "belongs to mia")
	failsWith(t, update(mia, giving("m", "2")), fault.ErrInvalid, `unknown input "m"`)
	check(t, update(mia, giving("n", "2")))
	run := s.claim(grain.Deploy, "app")
	equal(t, run.version(), "v1")
	run.apply().succeed(nil)

	repo.Commit(map[string]string{"module/main.tf": "v3"})
	check(t, update(mia, updates.Update{Latest: true}))
	run = s.claim(grain.Deploy, "app")
	equal(t, run.version()+run.input("n"), `v3"2"`)
	equal(t, env.view().NewerCommits, nil)
}

func TestWhatVanishesNeedsConsentAndGoesLast(t *testing.T) {
	s := parallelServer(t)
	const head = "inputs: {zones: {default: [a, b]}, cache: {default: true}}"
	zones, cache := with(module("web", ""), "matrix: {zone: << .inputs.zones >>}"), with(module("cache", ""), "when: << .inputs.cache >>")
	env := s.launch(blueprintOf(head, module("net", ""), module("old", "net"), zones, cache))
	s.deploy("net", "old", "web[a]", "web[b]", "cache")

	update := s.edit(blueprintOf(head, module("new", ""), zones, cache))
	update.Inputs = giving("zones", `["a"]`).Inputs
	update.Inputs["cache"] = []byte("false")
	var removal *updates.RemovalError
	update.Remove = []string{"net"}
	equal(t, errors.As(env.tryUpdate(update), &removal), true)
	equal(t, slices.Sorted(slices.Values(removal.Grains)), []string{"cache", "net", "old", "web[b]"})
	equal(t, env.view().Revision, 1)

	update.Remove = removal.Grains
	env.update(update)
	s.claim(grain.Deploy, "new").apply().fail("no")
	env.is("failed: web[a]=deployed cache=deployed new=failed net=deployed old=deployed web[b]=deployed")
	env.retry(envs.Retry{})
	s.deploy("new")
	s.claim(grain.Destroy, "old").apply().fail("stuck")
	s.destroy("web[b]", "cache")
	env.is("failed: web[a]=deployed cache=skipped new=deployed net=deployed old=failed")
	env.retry(envs.Retry{})
	s.destroy("old", "net")
	env.is("active: web[a]=deployed cache=skipped new=deployed")

	// What comes back is new, and owns nothing yet.
	env.update(giving("cache", "true"))
	again := s.claim(grain.Deploy, "cache")
	equal(t, fmt.Sprint(again.Owned, len(must(again.session().State(t.Context(), again.token))(t))), "false 0")
}

func TestWhatVanishesUnforeseenWaitsForApproval(t *testing.T) {
	s, env := launched(t, blueprintOf("inputs: {n: {default: 1}}",
		module("zones", "", "inputs: {n: << .inputs.n >>}"), with(module("web", ""), "matrix: {zone: << .grains.zones.outputs.all >>}")))
	s.claim(grain.Deploy, "zones").apply().succeed(outputs{"all": output(`["a","b"]`)})
	s.deploy("web[a]", "web[b]")
	env.update(giving("n", "2"))
	s.claim(grain.Deploy, "zones").apply().succeed(outputs{"all": output(`["a"]`)})
	env.is("awaiting_approval: zones=deployed web[a]=deployed web[b]=awaiting_approval")
	plan := must(s.Gates.Plan(t.Context(), alice, env.id, "web[b]"))(t)
	equal(t, []bool{plan.Gate == gates.RemovalGate, env.overview(alice).Questions[0].Gate == gates.RemovalGate}, []bool{true, true})
	check(t, env.approve("web[b]", plan.Digest))
	s.destroy("web[b]")
	env.is("active: zones=deployed web[a]=deployed")
}

func TestAnUpdateThatWouldLoseTrackIsRefusedByName(t *testing.T) {
	s, env := deployed(t, single, "app")
	for declared, key := range map[string]string{
		module("app", "", "workspace: other"): "`workspace`", module("app", "", "state: adopt"): "`state`",
		module("app", "", "provisioner-id: shared"): "`provisioner-id`", with(module("app", ""), "matrix: {a: [b]}"): "matrix",
		declare("app", "shell", "", "activities: {deploy: {commands: [ls]}}"): "kind",
	} {
		failsWith(t, env.tryUpdate(agreed(s.edit(blueprintOf("", declared)))), fault.ErrRefused, "cannot change its "+key)
	}
	equal(t, env.view().Revision, 1)
	s.idle()
}

func TestAnUpdatePassesGatesAndHidesTheSecretsThatItReplaces(t *testing.T) {
	s := parallelServer(t)
	declared := func(mode string) string {
		return blueprintOf("inputs: {key: {sensitive: true, default: first-secret}}",
			with(module("app", "", "auto-approve: false", "mode: "+mode, "inputs: {key: << .inputs.key >>}"), "approvals: [{name: go}]"))
	}
	env := s.launch(declared("no-termination"))
	check(t, env.approve("app", ""))
	env.passGate("app", "d1")
	s.claim(grain.Apply, "app").apply("thing.a").succeed(nil)
	env.update(updates.Update{})
	env.is("active: app=deployed")

	update := s.edit(declared("managed"))
	update.Inputs = giving("key", `"second-secret"`).Inputs
	env.update(update)
	check(t, env.approve("app", ""))
	run := s.claim(grain.Deploy, "app")
	contains(t, run.secrets(), "first-secret", "second-secret")
	run.stopAtGate("d2")
	// Nobody approved the change of mode.
	env.end(teardown.End{})
	contains(t, env.view().Reason, "left standing: app")
}

func TestARollbackRestoresValuesAndToolsAndRemovesWhatWasAdded(t *testing.T) {
	s := parallelServer(t)
	env := s.launchWired()
	failsWith(t, env.rollback(0), fault.ErrRefused, "only its first revision")
	env.update(giving("size", `"l"`))
	s.make("db", "2")
	s.make("app", "1")
	update := s.edit(wired + module("extra", "app"))
	update.Inputs = giving("size", `"xl"`).Inputs
	env.update(update)
	db := s.planning("db")
	check(t, db.session().BeginApply(t.Context(), db.token, grain.Intent{Tools: grain.Tools{Terraform: "1.15.5"}}))
	db.succeed(outputs{"id": output(`"2"`), "other": output(`"same"`)})
	s.claim(grain.Deploy, "extra").apply("thing.half").fail("no")

	failsWith(t, env.rollback(3), fault.ErrInvalid, "from 1 to 2")
	failsWith(t, errOf(s.Updates.Rollback(t.Context(), alice, env.id, 0, updates.Consent{})), fault.ErrRefused, "would destroy extra")
	check(t, env.rollback(0))
	back := s.make("db", "2")
	equal(t, back.input("size")+back.Tools.Terraform, `"l"`+tools.Terraform)
	s.destroy("extra")
	env.is("active: net=deployed db=deployed app=deployed side=deployed")

	// app was touched since the first revision, and is planned though what it reads is as it was just now.
	check(t, env.rollback(1))
	equal(t, s.make("db", "2").input("size"), `"s"`)
	s.make("app", "1")
	revisions := must(s.Envs.Revisions(t.Context(), alice, env.id))(t)
	var got []string
	for _, r := range revisions {
		got = append(got, fmt.Sprint(r.Number, " ", r.By, " ", r.Kind, " ", r.Good, " ", r.Summary))
	}
	equal(t, got, []string{
		"1 alice launch true from web.yaml", "2 alice update true inputs size", "3 alice update false inputs size; files of web.yaml",
		"4 alice rollback true back to revision 2", "5 alice rollback true back to revision 1",
	})
}

func TestThenRollbackUndoesAnUpdateOnceAndEndsALaunch(t *testing.T) {
	s := parallelServer(t)
	text := blueprintOf("inputs: {n: {default: 1}}",
		with(module("db", "", "inputs: {n: << .inputs.n >>}"), "on-failure: {then: rollback}"), module("app", "", "inputs: {n: << .inputs.n >>}"))
	first := s.launch(text)
	s.claim(grain.Deploy, "db").apply("thing.half").fail("no")
	s.destroy("db")
	first.is("ended: db=destroyed app=skipped")

	env := s.launch(text)
	s.deploy("db", "app")
	env.update(giving("n", "2"))
	db, app := s.claim(grain.Deploy, "db"), s.claim(grain.Deploy, "app").apply()
	db.apply().fail("no")
	s.idle()
	app.succeed(nil)
	equal(t, s.make("db", "1").input("n"), `"1"`)
	s.make("app", "1")
	equal(t, fmt.Sprint(env.view().Status, env.view().Revision, env.view().Change), "active3rollback")

	env.update(giving("n", "3"))
	s.claim(grain.Deploy, "db").apply().fail("no")
	s.claim(grain.Deploy, "db").apply().fail("nor this")
	env.is("failed: db=failed app=deployed")
	equal(t, env.view().Revision, 5)
}

func TestARetryBacksOffPlansAfreshAndAsksAgain(t *testing.T) {
	s := parallelServer(t)
	env := s.launch(blueprintOf("", with(module("db", "", "auto-approve: false"), "on-failure: {retry: 2, backoff: 10s, then: ignore}"),
		with(module("app", "db"), "when: << not .grains.db.is_active >>")))
	for try, pause := range []time.Duration{10 * time.Second, 20 * time.Second, 0} {
		env.passGate("db", "d")
		s.claim(grain.Apply, "db").apply("thing.half").fail("no luck")
		if pause > 0 {
			contains(t, env.grain("db").Reason, fmt.Sprintf("try %d of 3", try+2), "no luck")
			s.pass(pause - time.Millisecond)
			env.is("launching: db=pending app=pending")
			s.pass(time.Millisecond)
		}
	}
	s.deploy("app")
	env.is("active: db=failed app=deployed")
	env.tearDown("app", "db")
}

func TestOnlyATransientErrorIsRetriedUnasked(t *testing.T) {
	t.Parallel()
	for setting, runs := range map[string]int{"true": 4, "false": 1} {
		s := newServer(t)
		env := s.launch(blueprintOf("", module("app", "", "auto-retry: "+setting)))
		for range runs {
			check(t, s.claim(grain.Deploy, "app").report(grain.Result{Outcome: grain.Failed, Reason: "timeout", Transient: true}))
			s.pass(time.Minute)
		}
		env.is("failed: app=failed")
	}
}

func TestATeardownThatCannotPlanFallsBackUnlessAHookRefused(t *testing.T) {
	s, env := deployed(t, blueprintOf("inputs: {n: {default: 1}}", module("app", "", "inputs: {n: << .inputs.n >>}")), "app")
	env.update(giving("n", "2"))
	s.claim(grain.Deploy, "app").apply("thing.a").fail("no")
	env.end(teardown.End{})
	check(t, s.claim(grain.Destroy, "app").report(grain.Result{Outcome: grain.Failed, Reason: "the hook says no", Vetoed: true}))
	env.is("end_failed: app=failed")
	env.end(teardown.End{})
	last := s.claim(grain.Destroy, "app")
	last.fail("cannot plan")
	good := s.claim(grain.Destroy, "app")
	equal(t, last.input("n")+good.input("n"), `"2""1"`)
	good.apply().succeed(nil)
	env.is("ended: app=destroyed")
}

func TestANestedBlueprintAsksAgainOnlyIfItsGrainsMayRun(t *testing.T) {
	s := serverWithFiles(t, map[string]string{"inner.yaml": single})
	env := s.launch(blueprintOf("inputs: {n: {default: 1}}",
		module("db", "", "inputs: {n: << .inputs.n >>}"), with(nest("inner", "db", "inner"), "approvals: [{name: go}]")))
	s.make("db", "1")
	check(t, env.approve("inner", ""))
	s.deploy("inner/app")
	env.update(giving("n", "2"))
	s.make("db", "1")
	equal(t, env.view().Status, "active")
	env.update(giving("n", "3"))
	s.make("db", "another")
	equal(t, env.grain("inner").Status, "awaiting_approval")
}

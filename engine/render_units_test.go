package engine_test

import (
	"fmt"
	"testing"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/updates"
	"github.com/torq-env/torq/grain"
)

func (s *server) discover(units ...grain.FoundUnit) {
	s.t.Helper()
	check(s.t, s.claim(grain.Discover, "all").report(grain.Result{Outcome: grain.Succeeded, Units: units}))
}

func found(name string, dependsOn ...string) grain.FoundUnit {
	return grain.FoundUnit{Name: name, Path: name, DependsOn: dependsOn}
}

func (s *server) liveTree(units ...string) {
	files := map[string]string{}
	for _, unit := range units {
		files["live/"+unit+"/terragrunt.hcl"] = ""
	}
	s.snapshot = s.repository(files)
}

func TestAGateAsksOnceForEachWaveOfUnits(t *testing.T) {
	s := parallelServer(t)
	s.liveTree("net", "db", "cache")
	env := s.launch(blueprintOf("outputs: {db: {value: << .grains.all.outputs.db.id >>}}",
		declare("all", "terragrunt", "", "source: {path: live}", "modules: all", "auto-approve: false")))
	s.discover(found("db", "net"), found("cache", "net"), found("net"))
	s.claim(grain.Deploy, "all/net").stopAtGate("n")
	check(t, env.approve("all", env.grain("all").PlanDigest))
	s.claim(grain.Apply, "all/net").apply("thing.net").succeed(nil)

	db, cache := s.claim(grain.Deploy, "all/db"), s.claim(grain.Deploy, "all/cache")
	equal(t, db.Spec.Unit+" "+db.Upstream[0].Path, "db live/net")
	db.stopAtGate("d")
	env.is("launching: all=running all/net=deployed all/db=awaiting_approval all/cache=running")
	failsWith(t, env.approve("all", ""), fault.ErrRefused, "whole wave")
	cache.stopAtGate("c")
	plan := must(s.Gates.Plan(t.Context(), alice, env.id, "all"))(t)
	equal(t, fmt.Sprint(plan.Waiting, len(plan.Units), plan.Digest == env.grain("all").PlanDigest, env.grain("all/db").PlanDigest), "true 2 true")
	failsWith(t, env.approve("all", "d"), fault.ErrRefused, "read them again")
	check(t, env.approve("all", plan.Digest))
	for _, name := range []string{"all/db", "all/cache"} {
		s.claim(grain.Apply, name).apply("thing.a").succeed(outputs{"id": output("7"), "key": secretOutput(`"open-sesame"`)})
	}
	equal(t, texts(env.view().Outputs)["db"]+texts(env.grain("all").Outputs)["db"], `7{"id":7,"key":"***"}`)
	equal(t, env.count("all awaiting_approval"), 2)

	env.tearDown("all/db", "all/cache", "all/net")
	env.is("ended: all=destroyed all/net=destroyed all/db=destroyed all/cache=destroyed")
}

func TestAnUpdateAddsAndRemovesUnits(t *testing.T) {
	s := parallelServer(t)
	text := blueprintOf("", declare("all", "terragrunt", "", "source: {path: live}", "modules: all"))
	s.liveTree("net", "old")
	env := s.launch(text)
	s.discover(found("net", "old"), found("old", "net"))
	contains(t, env.grain("all").Reason, "cycle")
	env.retry(envs.Retry{})
	s.discover(found("net"), found("old", "net"))
	s.deploy("all/net", "all/old")
	env.update(s.edit(text))
	env.is("active: all=deployed all/net=deployed all/old=deployed")

	s.liveTree("net", "new")
	failsWith(t, env.tryUpdate(s.edit(text)), fault.ErrRefused, "would destroy all/old,")
	failsWith(t, env.tryUpdate(agreed(s.edit(blueprintOf("", declare("all", "terragrunt", "", "source: {path: live/net}"))))), fault.ErrRefused, "`modules`")
	env.update(agreed(s.edit(text)))
	s.discover(found("net"), found("new", "net"))
	s.deploy("all/new")
	equal(t, s.claim(grain.Destroy, "all/old").Upstream[0].Grain, "all/net")
}

func TestAnIgnoredSearchForUnitsDestroysNone(t *testing.T) {
	s := parallelServer(t)
	text := blueprintOf("", with(declare("all", "terragrunt", "", "source: {path: live}", "modules: all"), "on-failure: {then: ignore}"))
	s.liveTree("net")
	env := s.launch(text)
	s.discover(found("net"))
	s.deploy("all/net")
	s.liveTree("net", "typo")
	env.update(agreed(s.edit(text)))
	s.claim(grain.Discover, "all").fail("bad syntax")
	s.idle()
	equal(t, env.view().Status, "active")
	env.tearDown("all/net")
}

func TestUnitsThatComeBackNeedTheirStartApproved(t *testing.T) {
	s := parallelServer(t)
	s.liveTree("net")
	env := s.launch(blueprintOf("inputs: {wanted: {default: true}}",
		with(declare("all", "terragrunt", "", "source: {path: live}", "modules: all"), "when: << .inputs.wanted >>", "approvals: [{name: go}]")))
	check(t, env.approve("all", ""))
	s.discover(found("net"))
	s.deploy("all/net")
	env.update(updates.Update{})
	env.is("active: all=deployed all/net=deployed")
	env.update(agreed(giving("wanted", "false")))
	s.destroy("all/net")
	env.update(giving("wanted", "true"))
	env.is("awaiting_approval: all=awaiting_approval")
}

func TestAnUpdateFindsANewUnitBelowAnother(t *testing.T) {
	s := parallelServer(t)
	text := blueprintOf("", declare("all", "terragrunt", "", "source: {path: live/net}", "modules: all"))
	s.liveTree("net")
	env := s.launch(text)
	own := grain.FoundUnit{Name: "net", Path: "."}
	s.discover(own)
	s.deploy("all/net")
	s.liveTree("net", "net/peering")
	env.update(s.edit(text))
	s.discover(own, found("peering"))
	s.deploy("all/peering")
	equal(t, env.view().Status, "active")
}

package engine_test

import (
	"strings"
	"testing"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/engine/updates"
	"github.com/torq-env/torq/grain"
)

func provisionedBlueprint(more ...string) string {
	return blueprintOf("inputs: {size: {default: s}, word: {default: a}}", module("vm", "", append(more,
		"inputs: {size: << .inputs.size >>}",
		"connection: {host: << .self.outputs.id >>, password: hunter2}",
		`provisioners: [{type: remote-exec, inline: [first]}, {type: local-exec, command: "second << .inputs.word >>"},`+
			` {type: remote-exec, when: destroy, inline: [last]}]`)...), module("app", "vm"))
}

var pinned = map[string]string{"1:22": "the key"}

func (j job) reach(passed int, keys map[string]string) job {
	j.t.Helper()
	check(j.t, j.session().BeginApply(j.t.Context(), j.token, grain.Intent{Checkpoint: grain.Checkpoint{Passed: passed, HostKeys: keys}}))
	return j
}

// applyNothing carries out a plan that has no changes.
func (j job) applyNothing() {
	j.t.Helper()
	j.init()
	intent := grain.Intent{PlanDigest: j.PlanDigest, NoChanges: true, SameResources: true, SameOutputs: true, Tools: tools}
	check(j.t, j.session().BeginApply(j.t.Context(), j.token, intent))
	j.succeed(outputs{"id": output(`"1"`)})
}

func (s *server) launchProvisioned() environment {
	env := s.launch(provisionedBlueprint())
	s.make("vm", "1")
	s.claim(grain.Provision, "vm").reach(2, pinned).succeed(nil)
	s.deploy("app")
	return env
}

var gatedProvisioned = provisionedBlueprint("auto-approve: false")

func (s *server) launchGatedProvisioned() environment {
	env := s.launch(gatedProvisioned)
	env.passGate("vm", "one")
	s.claim(grain.Apply, "vm").apply("thing").succeed(outputs{"id": output(`"1"`)})
	s.claim(grain.Provision, "vm").reach(2, nil).succeed(nil)
	s.deploy("app")
	return env
}

func TestProvisionersGoOnFromTheFailedStep(t *testing.T) {
	s, env := launched(t, provisionedBlueprint())
	s.make("vm", "1")
	j := s.claim(grain.Provision, "vm")
	equal(t, j.Provisioners[0].Connection, grain.Connection{Type: "ssh", Host: "1", Password: "hunter2"})
	contains(t, j.secrets(), "hunter2")
	equal(t, len(j.Spec.Provisioning.DeferredTemplates), 0)
	j.reach(1, pinned).reach(0, nil).fail("exit code 3")
	env.is("failed: vm=failed app=pending")

	s.restart(0)
	env.retry(envs.Retry{})
	j = s.claim(grain.Provision, "vm")
	equal(t, j.Checkpoint, grain.Checkpoint{Passed: 1, HostKeys: pinned})
	j.reach(1, nil).fail("exit code 3")

	env.update(giving("word", `"mended"`))
	s.claim(grain.Deploy, "vm").applyNothing()
	j = s.claim(grain.Provision, "vm")
	equal(t, j.Checkpoint.Passed, 1)
	j.reach(2, nil).succeed(nil)
	s.deploy("app")
	env.is("active: vm=deployed app=deployed")
}

func TestProvisionersRunAgainOnlyAfterAChange(t *testing.T) {
	s := parallelServer(t)
	env := s.launchProvisioned()
	env.update(s.edit(strings.Replace(provisionedBlueprint(), "grains:", "# moved\ngrains:", 1)))
	s.idle()
	env.update(updates.Update{Run: []string{"vm"}})
	s.claim(grain.Deploy, "vm").applyNothing()
	env.is("active: vm=deployed app=deployed")

	env.update(giving("word", `"b"`))
	s.claim(grain.Deploy, "vm").applyNothing()
	j := s.claim(grain.Provision, "vm")
	equal(t, j.Checkpoint, grain.Checkpoint{HostKeys: pinned})
	j.reach(2, nil).succeed(nil)

	env.update(giving("size", `"l"`))
	s.make("vm", "2")
	j = s.claim(grain.Provision, "vm")
	equal(t, j.Checkpoint, grain.Checkpoint{})
	equal(t, j.Provisioners[0].Connection.Host, "2")
}

func TestAChangedProvisionerWaitsAtTheGate(t *testing.T) {
	s := parallelServer(t)
	env := s.launchGatedProvisioned()

	env.update(s.edit(strings.Replace(gatedProvisioned, "[last]", "[unheard-of]", 1)))
	j := s.planning("vm")
	equal(t, j.AlwaysAsks, true)
	refused(t, j.session().BeginApply(t.Context(), j.token, grain.Intent{NoChanges: true}), "nobody approved")
	j.stopAtGate("two")
	plan := must(s.Gates.Plan(t.Context(), alice, env.id, "vm"))(t)
	contains(t, plan.Text, "provisioner 3 (remote-exec), before the destroy", "inline: unheard-of")
	equal(t, strings.Contains(plan.Text, "hunter2"), false)
	check(t, env.approve("vm", "two"))
	s.claim(grain.Apply, "vm").applyNothing()
	env.is("active: vm=deployed app=deployed")
}

func TestAChangedScriptBesideTheModuleWaitsAtTheGate(t *testing.T) {
	s := parallelServer(t)
	env := s.launchGatedProvisioned()

	s.snapshot = s.upload("module/main.tf", "module/second")
	env.update(s.edit(gatedProvisioned))
	equal(t, s.claim(grain.Deploy, "vm").AlwaysAsks, true)
}

func TestDestroyTimeProvisionersRunOnceAndHoldNothingUp(t *testing.T) {
	s := parallelServer(t)
	env := s.launchProvisioned()
	env.tearDown("app")
	j := s.claim(grain.Deprovision, "vm")
	equal(t, j.Checkpoint, grain.Checkpoint{HostKeys: pinned})
	j.reach(0, nil).fail("no route to host")
	s.claim(grain.Destroy, "vm").apply("thing").fail("in use")
	env.retry(envs.Retry{})
	s.destroy("vm")
	env.is("ended: vm=destroyed app=destroyed")
	contains(t, env.view().Reason, "the destroy-time provisioners of vm failed")
	contains(t, strings.Join(env.grain("vm").Warnings, "\n"), "no route to host")
	contains(t, strings.Join(env.history(), "\n"), "no route to host")
}

func TestAHalfMadeGrainIsDeprovisionedFromItsLastState(t *testing.T) {
	t.Parallel()
	for outputs, want := range map[string]string{`{"id":{"value":"half","type":"string"}}`: "half", `{}`: `unknown output "id"`} {
		s := newServer(t)
		env := s.launch(provisionedBlueprint())
		j := s.claim(grain.Deploy, "vm").apply("thing")
		check(t, j.put(strings.Replace(stateOf(j.Instance, 2, "thing"), "{", `{"outputs":`+outputs+",", 1)))
		j.fail("quota")
		env.end(teardown.End{})
		step := s.claim(grain.Deprovision, "vm").Provisioners[0]
		contains(t, step.Connection.Host+step.Failure, want)
	}
}

func TestARemovedGrainIsDeprovisioned(t *testing.T) {
	s := parallelServer(t)
	env := s.launchProvisioned()
	env.update(agreed(s.edit(blueprintOf("inputs: {size: {default: s}, word: {default: a}}", module("app", "")))))
	s.claim(grain.Deprovision, "vm").reach(1, nil).succeed(nil)
	s.destroy("vm")
	env.is("active: app=deployed")
}

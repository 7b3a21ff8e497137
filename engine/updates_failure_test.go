package engine_test

import (
	"testing"
	"time"

	"github.com/torq-env/torq/engine/gates"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/engine/updates"
	"github.com/torq-env/torq/grain"
)

func TestARejectedChangeOfModeAsksAgain(t *testing.T) {
	s := parallelServer(t)
	declared := func(mode string) string {
		return blueprintOf("", with(module("app", "", "mode: "+mode), "approvals: [{name: go}]"))
	}
	env := s.launch(declared("no-termination"))
	check(t, env.approve("app", ""))
	s.deploy("app")
	env.update(s.edit(declared("managed")))
	check(t, errOf(s.Gates.Reject(t.Context(), alice, env.id, gates.Answer{Grain: "app"})))
	env.update(updates.Update{})
	env.is("awaiting_approval: app=awaiting_approval")
	env.end(teardown.End{})
	contains(t, env.view().Reason, "left standing: app")
}

func TestSecretsThatFailedAppliesLeftInAStateStayHidden(t *testing.T) {
	s := parallelServer(t)
	env := s.launch(blueprintOf("inputs: {key: {sensitive: true}}", module("app", "", "inputs: {key: << .inputs.key >>}")), withInput("key", `"first-secret"`))
	s.deploy("app")
	for _, key := range []string{`"second-secret"`, `"third-secret"`} {
		env.update(giving("key", key))
		run := s.claim(grain.Deploy, "app")
		contains(t, run.secrets(), "first-secret")
		run.apply("thing").fail("no")
	}
	env.end(teardown.End{})
	contains(t, s.claim(grain.Destroy, "app").secrets(), "first-secret", "second-secret", "third-secret")
}

func TestAGrainWhosePlanWasIgnoredOutlastsItsDependents(t *testing.T) {
	s, env := launched(t, blueprintOf("inputs: {n: {default: 1}}", module("net", ""),
		with(module("db", "net", "inputs: {n: << .inputs.n >>}"), "on-failure: {then: ignore}"), module("app", "db")))
	s.deploy("net", "db", "app")
	env.update(giving("n", "2"))
	s.claim(grain.Deploy, "db").fail("cannot plan")
	env.is("active: net=deployed db=failed app=deployed")
	env.end(teardown.End{})
	for _, name := range []string{"app", "db", "net"} {
		run := s.claim(grain.Destroy, name)
		s.idle()
		run.apply().succeed(nil)
	}
}

func TestARemovalIsRetriedAsItsGrainAsked(t *testing.T) {
	s, env := launched(t, single+with(module("old", ""), "on-failure: {retry: 1, backoff: 10s}"))
	s.deploy("app", "old")
	env.update(agreed(s.edit(single)))
	s.claim(grain.Destroy, "old").apply("thing").fail("busy")
	s.pass(10 * time.Second)
	s.destroy("old")
	env.is("active: app=deployed")
}

func TestAMatrixMayGiveWayToAPlainGrain(t *testing.T) {
	s := parallelServer(t)
	app := module("app", "", "workspace: blue")
	env := s.launch(blueprintOf("", with(app, "matrix: {zone: [a]}")))
	s.deploy("app[a]")
	env.update(agreed(s.edit(blueprintOf("", app))))
	s.deploy("app")
	s.destroy("app[a]")
	env.is("active: app=deployed")
}

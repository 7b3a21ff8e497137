package engine_test

import (
	"testing"

	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

func TestTheHistoryTellsWhoDidWhatInOrder(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(gated)
	s.claim(grain.Deploy, "app").stopAtGate("p1")
	check(t, env.approve("app", ""))
	s.claim(grain.Apply, "app").apply("thing").succeed(nil)
	env.end(teardown.End{})
	s.destroy("app")
	equal(t, env.history(), []string{
		"alice launching: from web.yaml",
		"app queued: waits for an agent", "app running", "app awaiting_approval: its plan waits for approval",
		"awaiting_approval: waits for approval of app",
		"alice app approved: plan p1", "launching", "app queued: waits for an agent", "app running", "app deployed", "active",
		"alice end_requested", "ending", "app destroying: waits for an agent", "app destroyed", "ended",
	})
}

func TestTheHistoryKeepsResultsThatTeardownOvertakes(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(blueprintOf("", module("good", ""), module("bad", "")))
	good, bad := s.claim(grain.Deploy, "good").apply("a"), s.claim(grain.Deploy, "bad").apply("b")
	env.end(teardown.End{})
	before := len(env.history())
	good.succeed(nil)
	bad.fail("Error: quota")
	equal(t, env.history()[before:], []string{
		"good deployed", "good destroying: waits for an agent", "bad failed: Error: quota", "bad destroying: waits for an agent",
	})
}

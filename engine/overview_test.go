package engine_test

import (
	"testing"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/overview"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

func (e environment) overview(caller access.Caller) overview.Overview {
	e.t.Helper()
	return must(e.s.Overviews.Get(e.t.Context(), caller, e.id))(e.t)
}

func TestAllowedCommandsFollowRoleAndState(t *testing.T) {
	s := newServer(t)
	env := s.launch(single)
	equal(t, env.overview(as("alice", access.Member)).May, overview.Allowed{Extend: true, Cancel: true, End: true, Reveal: true})
	equal(t, env.overview(as("bob", access.Developer)).May, overview.Allowed{Reveal: true})
	equal(t, env.overview(as("alice", access.Viewer)).May, overview.Allowed{})
	s.claim(grain.Deploy, "app").fail("no")
	equal(t, env.overview(as("bob", access.Admin)).May,
		overview.Allowed{Extend: true, Retry: true, End: true, Abandon: true, DeclareAgentDead: true, Reveal: true, Update: true, FindDrift: true, PreviewTeardown: true})
	env.is("failed: app=failed")
	env.end(teardown.End{})
	equal(t, env.overview(alice).May, overview.Allowed{Reveal: true})
}

func TestOverviewSaysWhatATeardownWouldLeave(t *testing.T) {
	s := newServer(t)
	env := s.launch(blueprintOf("outputs: {z: {value: 'http://a', kind: link}, a: {value: b, sensitive: true}}",
		module("net", ""), module("db", "net", "mode: no-termination"), module("app", "db")))
	equal(t, env.overview(alice).KeepReasons, nil)
	s.deploy("net", "db", "app")
	view := env.overview(alice)
	contains(t, view.KeepReasons["db"], "no-termination")
	delete(view.KeepReasons, "db")
	equal(t, view.KeepReasons, map[string]string{"net": "db depends on it", "app": ""})
	equal(t, view.OutputKinds, []overview.OutputKind{{Name: "z", Kind: "link"}, {Name: "a", Kind: "regular", Sensitive: true}})
}

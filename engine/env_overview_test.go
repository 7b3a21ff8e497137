package engine_test

import (
	"testing"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/overview"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

func (e environment) overview(caller access.Caller) overview.Overview {
	e.t.Helper()
	view, err := e.s.Overviews.Get(e.t.Context(), caller, e.id)
	check(e.t, err)
	return view
}

func TestEachStepLastsUntilTheNext(t *testing.T) {
	s := newServer(t, func(c *engine.Config) { c.Lease = time.Hour })
	env := s.launch(single)
	run := s.claim(grain.Deploy, "app")
	steps := []grain.Step{{Name: "init"}, {Name: "plan", After: time.Second}, {Name: "late", After: time.Minute}}
	check(t, run.session().Progress(t.Context(), run.token, grain.Progress{Step: "late", Steps: steps}))
	s.jump(5 * time.Second)
	run.fail("no")
	env.retry(envs.Retry{})

	runs, err := s.Envs.Runs(t.Context(), alice, env.id, "app")
	check(t, err)
	end := epoch.Add(5 * time.Second)
	equal(t, []string{runs[0].Outcome, runs[1].Outcome}, []string{"", "failed"})
	equal(t, runs[1].Steps, []envs.Step{
		{Name: "init", StartedAt: epoch, EndedAt: epoch.Add(time.Second)},
		{Name: "plan", StartedAt: epoch.Add(time.Second), EndedAt: end},
		{Name: "late", StartedAt: end, EndedAt: end},
	})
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

func TestInboxSaysWhoMayAnswer(t *testing.T) {
	s := newServer(t)
	env := s.launch(with(blueprintOf("", module("app", "", "auto-approve: false")), "approval: {self: false}"))
	s.claim(grain.Deploy, "app").stopAtGate("d1")
	for _, test := range []struct {
		caller    access.Caller
		refusal   string
		mayReject bool
	}{{as("bob", access.Developer), "", true}, {alice, "somebody else", true}, {as("alice", access.Member), "role developer", false}} {
		inbox, err := s.Gates.Inbox(t.Context(), test.caller)
		check(t, err)
		question := inbox.Questions[0]
		equal(t, []string{question.EnvironmentID, question.Grain, question.Digest}, []string{env.id, "app", "d1"})
		contains(t, question.Refusal, test.refusal)
		equal(t, []bool{question.Refusal == "", question.MayReject, question.Since.Equal(epoch)}, []bool{test.refusal == "", test.mayReject, true})
	}
	failsWith(t, errOf(s.Gates.Inbox(t.Context(), access.Caller{Name: "eve", Space: "default"})), fault.ErrForbidden)
	env.cancel()
	inbox, err := s.Gates.Inbox(t.Context(), alice)
	check(t, err)
	equal(t, inbox.Questions, nil)
}

package engine_test

import (
	"testing"
	"time"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/gates"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

func (e environment) plan() gates.Plan {
	e.t.Helper()
	plan, err := e.s.Gates.Plan(e.t.Context(), alice, e.id, "app")
	check(e.t, err)
	return plan
}

func TestExactlyTheApprovedPlanIsAppliedAfterARestart(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(gated, func(l *envs.Launch) { l.NoExpiry = true })
	failsWith(t, env.approve("app", ""), fault.ErrRefused, "not awaiting approval")
	failsWith(t, errOf(s.Gates.Plan(t.Context(), alice, env.id, "app")), fault.ErrNotFound, "no plan yet")
	planning := s.claim(grain.Deploy, "app")
	planning.init()
	planning.save("p1")
	refused(t, planning.begin("p1"), "nobody approved")
	refused(t, errOf(planning.session().PlanBundle(t.Context(), planning.token)), "no plan is approved")
	planning.finish(grain.Planned)

	s.restart(30 * 24 * time.Hour)
	s.pass(0)
	s.idle()
	env.is("awaiting_approval: app=awaiting_approval")
	equal(t, env.grain("app").PlanDigest, "p1")
	equal(t, env.plan(), gates.Plan{
		Digest: "p1", Text: "text of p1", JSON: []byte(`{}`), Waiting: true,
		Changes: []gates.Change{{Action: "create", Address: "terraform_data.thing"}},
	})
	failsWith(t, env.approve("app", "p0"), fault.ErrRefused, "has the digest p1")
	check(t, env.approve("app", "p1"))
	failsWith(t, env.approve("app", "p1"), fault.ErrRefused)
	equal(t, env.count("alice app approved: plan p1"), 1)
	equal(t, env.count("alice app approved"), 1)

	s.restart(time.Hour)
	applying := s.claim(grain.Apply, "app")
	equal(t, applying.PlanDigest, "p1")
	equal(t, applying.Spec, planning.Spec)
	bundle, err := applying.session().PlanBundle(t.Context(), applying.token)
	check(t, err)
	equal(t, string(bundle), "bundle of p1")
	applying.init()
	refused(t, applying.begin("p2"), "nobody approved")
	applying.apply("thing").succeed(nil)
	env.is("active: app=deployed")
	equal(t, env.plan().Waiting, false)
}

func TestAStalePlanAsksAgainByDigest(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(gated)
	s.claim(grain.Deploy, "app").stopAtGate("p1")
	check(t, env.approve("app", ""))
	s.claim(grain.Apply, "app").finish(grain.Stale)

	s.claim(grain.Deploy, "app").stopAtGate("p2")
	equal(t, env.plan().ReplacesStale, true)
	failsWith(t, env.approve("app", ""), fault.ErrRefused, "went stale", "p2")
	failsWith(t, env.approve("app", "p1"), fault.ErrRefused)
	s.idle()
	check(t, env.approve("app", "p2"))
	equal(t, s.claim(grain.Apply, "app").PlanDigest, "p2")
}

func TestARejectionAppliesNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(gated)
	s.claim(grain.Deploy, "app").stopAtGate("p1")
	failsWith(t, errOf(s.Gates.Reject(t.Context(), alice, env.id, gates.Answer{Grain: "app", Digest: "p0"})), fault.ErrRefused)
	check(t, errOf(s.Gates.Reject(t.Context(), alice, env.id, gates.Answer{Grain: "app"})))
	env.is("failed: app=failed")
	contains(t, env.grain("app").Reason, "rejected by alice")
	failsWith(t, env.approve("app", "p1"), fault.ErrRefused)
	s.idle()

	env.retry(envs.Retry{})
	s.claim(grain.Deploy, "app").stopAtGate("p2")
	env.end(teardown.End{})
	env.is("ended: app=skipped")
	s.idle()
}

func TestAPlanWithNoChangesDoesNotAsk(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(gated)
	run := s.claim(grain.Deploy, "app")
	run.init()
	check(t, run.session().BeginApply(t.Context(), run.token, grain.Intent{PlanDigest: "p1", NoChanges: true}))
	run.succeed(nil)
	env.is("active: app=deployed")
}

func TestAnApprovalIsGoodForOneApply(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(gated)
	s.claim(grain.Deploy, "app").stopAtGate("p1")
	check(t, env.approve("app", "p1"))

	// This one never began, so the approval stands.
	s.claim(grain.Apply, "app")
	s.pass(lease)
	s.claim(grain.Apply, "app").apply("half").finish(grain.Interrupted)

	afresh := s.claim(grain.Deploy, "app")
	afresh.init()
	refused(t, afresh.begin("p1"), "nobody approved")
}

func TestCancelWithdrawsAnApproval(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(gated)
	s.claim(grain.Deploy, "app").stopAtGate("p1")
	check(t, env.approve("app", "p1"))
	env.cancel()
	env.retry(envs.Retry{})
	equal(t, s.claim(grain.Deploy, "app").PlanDigest, "")
}

// An agent would repeat any other error until the run timed out.
func TestAPlanWithoutItsBundleIsRefusedForGood(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(gated)
	planning := s.claim(grain.Deploy, "app")
	check(t, planning.session().SavePlan(t.Context(), planning.token, grain.Plan{Digest: "p1"}))
	planning.finish(grain.Planned)
	check(t, env.approve("app", "p1"))
	run := s.claim(grain.Apply, "app")
	refused(t, errOf(run.session().PlanBundle(t.Context(), run.token)), "p1")
}

func TestARunReplacesItsPlanOnlyToTryItsApplyAgain(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(single)
	run := s.claim(grain.Deploy, "app")
	save := func(digest string) string {
		check(t, run.session().SavePlan(t.Context(), run.token, grain.Plan{Digest: digest, JSON: []byte("{}")}))
		return env.plan().Digest
	}
	equal(t, save("first"), "first")
	equal(t, save("repeated"), "first")
	check(t, run.claimState(managed, "", 0, 0))
	check(t, run.begin("first"))
	equal(t, save("afresh"), "afresh")
}

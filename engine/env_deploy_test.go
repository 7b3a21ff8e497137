package engine_test

import (
	"context"
	"io"
	"sync"
	"testing"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/source"
)

func TestAChainGoesUpAndComesDown(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(chain)
	env.is("launching: net=queued db=pending app=pending")
	equal(t, env.grain("db").Reason, "waits for net")

	net := s.claim(grain.Deploy, "net")
	env.is("launching: net=running db=pending app=pending")
	s.idle()
	net.apply("vpc").succeed(nil)
	s.deploy("db", "app")
	env.is("active: net=deployed db=deployed app=deployed")
	equal(t, env.grain("net"), envs.Grain{
		Name: "net", Kind: "terraform", Status: "deployed", Agent: "local", TFVersion: "1.9.8",
		State: "torq's managed state", Resources: []string{"terraform_data.vpc"},
	})

	env.end(teardown.End{})
	env.is("ending: net=deployed db=deployed app=destroying")
	s.destroy("app", "db", "net")
	env.is("ended: net=destroyed db=destroyed app=destroyed")
	equal(t, env.view().EndedAt, epoch)
	equal(t, env.grain("net").Resources, nil)
	s.idle()
}

func TestIndependentGrainsRunAtOnce(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(blueprintOf("", module("a", ""), module("b", ""), module("c", ""), module("top", "a, b, c")))
	leases := make([]grain.Lease, 3)
	session := s.Dispatch.LocalSession()
	together := func(do func(i int) error) {
		var agents sync.WaitGroup
		for i := range leases {
			agents.Go(func() {
				if err := do(i); err != nil {
					t.Error(err)
				}
			})
		}
		agents.Wait()
	}
	together(func(i int) (err error) {
		leases[i], err = session.Claim(t.Context(), string(rune('x'+i)))
		return err
	})
	env.is("launching: a=running b=running c=running top=pending")
	for _, held := range leases {
		job{Run: held.Run, s: s, t: t, token: held.Token}.apply("thing")
	}
	together(func(i int) error {
		return session.Finish(t.Context(), leases[i].Token, grain.Result{Outcome: grain.Succeeded})
	})
	s.deploy("top")
	s.idle()
	env.is("active: a=deployed b=deployed c=deployed top=deployed")
}

func TestAFailureStopsOnlyItsDependentsUntilRetried(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(blueprintOf("", module("net", ""), module("dns", ""), module("db", "net"), module("app", "db")))
	s.claim(grain.Deploy, "net").apply("half").fail("Error: quota")
	env.is("launching: net=failed dns=queued db=pending app=pending")
	s.deploy("dns")
	env.is("failed: net=failed dns=deployed db=pending app=pending")
	equal(t, env.grain("net").Reason, "Error: quota")
	equal(t, env.grain("app").Reason, "not started: net failed")
	failsWith(t, errOf(s.Envs.Retry(t.Context(), alice, env.id, envs.Retry{Grain: "dns"})), fault.ErrRefused, "dns is deployed")
	failsWith(t, errOf(s.Envs.Retry(t.Context(), alice, env.id, envs.Retry{Grain: "nte"})), fault.ErrNotFound, "net, dns, db, app")

	env.retry(envs.Retry{})
	again := s.claim(grain.Deploy, "net")
	equal(t, again.Owned, true)
	equal(t, again.Tools, tools)
	equal(t, again.init().Resources, []string{"terraform_data.half"})
	again.apply("half", "rest").succeed(nil)
	s.deploy("db", "app")
	env.is("active: net=deployed dns=deployed db=deployed app=deployed")
	failsWith(t, errOf(s.Envs.Retry(t.Context(), alice, env.id, envs.Retry{})), fault.ErrRefused, "is active")
}

func TestCancelInterruptsAndKeepsTheState(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(blueprintOf("", module("applying", ""), module("planning", ""), module("queued", ""), module("later", "applying")))
	applying, planning := s.claim(grain.Deploy, "applying").apply("half"), s.claim(grain.Deploy, "planning")
	planning.init()
	equal(t, applying.renew(), false)

	env.cancel()
	s.restart(0)
	s.idle()
	equal(t, applying.renew(), true)
	refused(t, planning.begin("p"), "cancelled")
	planning.fail("cancelled")
	check(t, applying.put(stateOf(applying.Instance, 2, "half", "more")))
	applying.fail("cancelled")
	env.is("failed: applying=failed planning=failed queued=failed later=pending")
	contains(t, env.state("applying"), "more")
	failsWith(t, errOf(s.Envs.Cancel(t.Context(), alice, env.id)), fault.ErrRefused, "nothing to cancel")
	equal(t, env.count("alice cancelled"), 1)

	env.retry(envs.Retry{})
	equal(t, s.claim(grain.Deploy, "applying").renew(), false)
}

func TestSuccessWithoutAnApplyIsNotBelieved(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(single)
	s.claim(grain.Deploy, "app").succeed(map[string]grain.Output{"url": output(`"x"`)})
	env.is("failed: app=failed")
	equal(t, env.grain("app").Outputs, nil)
}

func TestARunReadsOnlyItsOwnSnapshots(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	scripts, unrelated := s.upload("auth.sh"), s.upload("private.txt")
	s.launch(blueprintOf("", module("app", "", "scripts: {pre-tf-init: {source: {store: ops, path: auth.sh}}}")),
		func(l *envs.Launch) { l.Snapshots["ops"] = scripts })
	run := s.claim(grain.Deploy, "app")
	equal(t, run.Spec.Hooks[terraform.PreInit].Script, grain.Source{Snapshot: scripts, Path: "auth.sh", Store: "ops"})
	for _, digest := range []string{s.snapshot, scripts} {
		archive, err := run.session().Snapshot(t.Context(), run.token, digest)
		check(t, err)
		check(t, errOf(source.Scan(archive, digest)))
		check(t, errOf(io.Copy(io.Discard, archive)))
	}
	refused(t, errOf(run.session().Snapshot(t.Context(), run.token, unrelated)), "no source")
}

func TestACancelledClaimTakesNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.launch(single)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	failsWith(t, errOf(s.Dispatch.LocalSession().Claim(stopped, "request")), context.Canceled)
	s.claim(grain.Deploy, "app")
}

func TestLateProgressDoesNotChangeTheToolsOfAnApply(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(single)
	run := s.claim(grain.Deploy, "app")
	early := grain.Progress{Step: "init", Tools: grain.Tools{Terraform: "1.9.8"}}
	check(t, run.session().Progress(t.Context(), run.token, early))
	equal(t, env.grain("app").Step, "init")
	equal(t, env.grain("app").TFVersion, "1.9.8")
	run.apply("thing")
	check(t, run.session().Progress(t.Context(), run.token, early))
	run.succeed(nil)
	equal(t, env.grain("app").Step, "")

	env.end(teardown.End{})
	equal(t, s.claim(grain.Destroy, "app").Tools, tools)
}

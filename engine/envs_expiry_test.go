package engine_test

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

const lifetime = 2 * time.Hour

func TestExpiryActsOnceAtItsTime(t *testing.T) {
	s, env := deployed(t, chain, "net", "db", "app")
	s.pass(lifetime - time.Millisecond)
	env.is("active: net=deployed db=deployed app=deployed")
	s.pass(time.Millisecond)
	s.pass(time.Minute)
	s.destroy("app", "db", "net")
	s.pass(time.Hour)
	env.is("ended: net=destroyed db=destroyed app=destroyed")
	equal(t, env.count("expired"), 1)
}

func TestARunningEngineExpiresWithinTwoSeconds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		// PostgreSQL has a clock of its own, which no bubble moves.
		s := newServerOn(t, filepath.Join(t.TempDir(), "torq.db"), func(c *engine.Config) { c.Now = nil })
		env := s.launch(single, func(l *envs.Launch) { l.Duration = "3100ms" })
		s.deploy("app")
		defer s.startRunning()()

		equal(t, s.claimAs("waiting").Action, grain.Destroy)
		if late := time.Since(env.view().ExpiresAt); late < 0 || late > 2*time.Second {
			t.Errorf("teardown began %s after the expiry", late)
		}
	})
}

func TestExpiryCatchesUpAfterDowntime(t *testing.T) {
	s := parallelServer(t)
	overdue := s.launch(single)
	s.deploy("app")
	lasting := s.launch(single, func(l *envs.Launch) { l.NoExpiry = true })
	s.deploy("app")
	s.restart(1000 * 24 * time.Hour)
	s.pass(0)
	s.destroy("app")
	overdue.is("ended: app=destroyed")
	lasting.is("active: app=deployed")
	failsWith(t, lasting.extend("1h"), fault.ErrRefused, "never expires")
}

func TestExtendMovesTheExpiry(t *testing.T) {
	s, env := deployed(t, blueprintOf("duration: {max: 4h}", module("app", "")), "app")
	failsWith(t, env.extend("later"), fault.ErrInvalid)
	failsWith(t, env.extend("2h1s"), fault.ErrRefused, "2026-01-05T14:00:00Z at most")
	s.jump(lifetime - time.Millisecond)
	check(t, env.extend("1h"))
	equal(t, env.count("alice extended: by 1h, until 2026-01-05T13:00:00Z"), 1)
	s.pass(time.Hour)
	env.is("active: app=deployed")

	// The sweep has not seen the expiry yet.
	s.jump(time.Millisecond)
	failsWith(t, env.extend("1m"), fault.ErrRefused, "has expired")
	s.pass(0)
	env.is("ending: app=destroying")
	failsWith(t, env.extend("1m"), fault.ErrRefused, "is ending")
}

func TestExpiryOverridesAGate(t *testing.T) {
	s, env := launched(t, blueprintOf("", module("net", "", "auto-approve: false"), module("app", "net", "auto-approve: false")))
	env.passGate("net", "p1")
	s.claim(grain.Apply, "net").apply("vpc").succeed(nil)
	s.claim(grain.Deploy, "app").stopAtGate("p2")

	s.pass(lifetime)
	failsWith(t, env.approve("app", "p2"), fault.ErrRefused)
	s.destroy("net")
	env.is("ended: net=destroyed app=skipped")
}

func TestNoApplyBeginsAfterTheExpiry(t *testing.T) {
	s, env := launched(t, single)
	run := s.planning("app")
	s.jump(lifetime)
	refused(t, run.begin("p"), "ending")
	equal(t, run.renew(), true)
	run.fail("cancelled")
	env.is("ended: app=skipped")
}

func TestExpiryLetsARunningApplyFinish(t *testing.T) {
	s, env := deployed(t, chain, "net")
	db := s.claim(grain.Deploy, "db").apply("half")
	s.jump(lifetime)
	equal(t, db.renew(), false)
	s.pass(0)
	s.idle()
	env.is("ending: net=deployed db=running app=skipped")

	check(t, db.put(stateOf(db.Instance, 2, "half", "rest")))
	db.succeed(nil)
	destroy := s.claim(grain.Destroy, "db")
	equal(t, destroy.init().Resources, []string{"terraform_data.half", "terraform_data.rest"})
	destroy.apply().succeed(nil)
	s.destroy("net")
	env.is("ended: net=destroyed db=destroyed app=skipped")
}

func TestAFailedTeardownIsRetriedWithBackoffOnceExpired(t *testing.T) {
	s, env := deployed(t, single, "app")
	env.end(teardown.End{})
	for _, wait := range []time.Duration{lifetime, 10 * time.Second, 20 * time.Second, 40 * time.Second} {
		s.claim(grain.Destroy, "app").fail("Error: in use")
		s.restart(0)
		s.pass(wait - time.Millisecond)
		env.is("end_failed: app=failed")
		s.pass(time.Millisecond)
	}
	s.destroy("app")
	env.is("ended: app=destroyed")
	equal(t, env.count("app failed: Error: in use"), 4)
}

func TestAFailedLaunchExpiresToo(t *testing.T) {
	s, env := launched(t, single)
	s.claim(grain.Deploy, "app").apply("half").fail("Error: quota")
	s.pass(lifetime)
	s.destroy("app")
	env.is("ended: app=destroyed")
}

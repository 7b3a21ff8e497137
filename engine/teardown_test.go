package engine_test

import (
	"testing"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/engine/updates"
	"github.com/torq-env/torq/grain"
)

func TestAFailedDestroyKeepsWhatItNeedsAndResumes(t *testing.T) {
	t.Parallel()
	for _, resume := range []func(environment){
		func(env environment) { env.end(teardown.End{}) },
		func(env environment) { env.retry(envs.Retry{}) },
	} {
		s := newServer(t)
		env := s.launch(chain)
		s.deploy("net", "db", "app")
		env.tearDown("app")
		s.claim(grain.Destroy, "db").apply("disk").fail("Error: protected")
		env.is("end_failed: net=deployed db=failed app=destroyed")
		equal(t, env.view().Reason, "not destroyed: net, db")
		equal(t, env.grain("net").Reason, "kept until db is gone")
		equal(t, env.grain("db").Resources, []string{"terraform_data.disk"})
		s.idle()

		resume(env)
		s.destroy("db", "net")
		env.is("ended: net=destroyed db=destroyed app=destroyed")
	}
}

func TestTeardownCoversAHalfMadeGrainAndSkipsTheUnmade(t *testing.T) {
	s, env := deployed(t, chain, "net")
	s.claim(grain.Deploy, "db").apply("half").fail("Error: quota")
	env.tearDown("db", "net")
	env.is("ended: net=destroyed db=destroyed app=skipped")
}

func TestTeardownWaitsOutALostGrain(t *testing.T) {
	s, env := deployed(t, chain, "net")
	s.claim(grain.Deploy, "db").apply("half")
	env.end(teardown.End{})
	s.pass(deadline - time.Millisecond)
	env.is("ending: net=deployed db=lost app=skipped")
	s.idle()
	s.pass(time.Millisecond)
	s.destroy("db", "net")
	env.is("end_failed: net=destroyed db=destroyed app=skipped")
	contains(t, env.view().Reason, "db never arrived", "--force")
}

func TestTeardownLeavesKeptGrainsAndWhatTheyNeed(t *testing.T) {
	t.Parallel()
	for _, spec := range []string{"mode: no-termination", "state: adopt"} {
		s := newServer(t)
		env := s.launch(blueprintOf("", module("net", ""), module("db", "net", spec), module("app", "db", "state: adopt", "mode: managed")))
		s.deploy("net", "db", "app")
		env.tearDown("app")
		s.idle()
		env.is("ended: net=deployed db=deployed app=destroyed")
		equal(t, env.view().Reason, "left standing: net, db")
		equal(t, env.grain("net").Reason, "left standing: db depends on it")
	}
}

func TestAKeptGrainThatNeverAppliedKeepsNothing(t *testing.T) {
	_, env := deployed(t, blueprintOf("", module("net", ""), module("db", "net", "mode: no-termination")), "net")
	env.tearDown("net")
	env.is("ended: net=destroyed db=skipped")
}

func TestReleaseAndForceDestroyNothing(t *testing.T) {
	t.Parallel()
	for _, how := range []teardown.End{{Release: true}, {Force: true}} {
		s := newServer(t)
		env := s.launch(chain)
		s.deploy("net")
		db := s.claim(grain.Deploy, "db").apply("disk")
		failsWith(t, errOf(s.Teardown.End(t.Context(), alice, env.id, teardown.End{Force: true, Release: true})), fault.ErrInvalid)
		env.end(how)
		equal(t, db.renew(), how.Force)
		db.succeed(nil)

		env.end(teardown.End{})
		s.pass(lifetime)
		s.idle()
		env.is("ended: net=deployed db=deployed app=skipped")
		equal(t, env.view().Reason, "left standing: net, db")
		equal(t, env.grain("db").Resources, []string{"terraform_data.disk"})
		contains(t, env.state("db"), "disk")
		equal(t, env.count("alice end_requested"), 1)
	}
}

func TestForceDoesNotWaitForALostGrain(t *testing.T) {
	s, env := launched(t, single)
	s.claim(grain.Deploy, "app").apply("half")
	s.pass(lease)
	env.end(teardown.End{Force: true})
	equal(t, env.view().Status, "ended")
	contains(t, env.view().Reason, "left standing: app")
}

func TestTeardownUsesTheLaunchingShellUntilItIsRefreshed(t *testing.T) {
	s := parallelServer(t)
	old, fresh := map[string]string{"AWS_SESSION_TOKEN": "old"}, map[string]string{"AWS_PROFILE": "fresh"}
	env := s.launch(single, func(l *envs.Launch) { l.Shell = old })
	s.deploy("app")
	failsWith(t, env.tryRetry(envs.Retry{Shell: fresh}), fault.ErrRefused)
	failsWith(t, errOf(s.Teardown.End(t.Context(), alice, env.id, teardown.End{Shell: map[string]string{"TF_DATA_DIR": "x"}})), fault.ErrInvalid)
	env.end(teardown.End{})
	run := s.claim(grain.Destroy, "app")
	equal(t, run.Shell, old)
	run.fail("Error: token expired")

	env.end(teardown.End{Shell: fresh})
	equal(t, s.claim(grain.Destroy, "app").Shell, fresh)
	equal(t, env.count("alice shell_refreshed"), 1)
}

func TestForceStillSaysWhatMayRemainUnknown(t *testing.T) {
	s, env := launched(t, single)
	s.claim(grain.Deploy, "app").apply("half")
	env.end(teardown.End{})
	s.pass(deadline)
	s.destroy("app")
	env.end(teardown.End{Force: true})
	env.is("ended: app=destroyed")
	contains(t, env.view().Reason, "the last state of app never arrived")
}

func (s *server) amending(blueprint string) teardown.End {
	return teardown.End{File: "web.yaml", Source: []byte(blueprint), Snapshots: map[string]string{"": s.snapshot}}
}

func TestOnlyADeveloperAmendsATeardownOrDeclaresResourcesGone(t *testing.T) {
	s, env := deployed(t, single, "app")
	member := as("alice", access.Member)
	for _, end := range []teardown.End{s.amending(single), {Latest: true}, {Options: []string{"-refresh=false"}}, {AlreadyGone: true}} {
		failsWith(t, errOf(s.Teardown.End(t.Context(), member, env.id, end)), fault.ErrForbidden, "developer")
	}
	update := updates.Update{Consent: updates.Consent{AlreadyGone: true}}
	failsWith(t, errOf(s.Updates.Update(t.Context(), member, env.id, update)), fault.ErrForbidden, "developer")
	env.is("active: app=deployed")
	equal(t, env.view().Revision, 1)
}

func TestOptionsAndAlreadyGoneLastUntilTheNextEnd(t *testing.T) {
	s, env := deployed(t, single, "app")
	env.end(teardown.End{Options: []string{"-refresh=false"}, AlreadyGone: true})
	run := s.claim(grain.Destroy, "app")
	equal(t, run.Spec.Options["destroy"][0].Text(), "-refresh=false")
	equal(t, run.AlreadyGone, true)
	run.fail("no")

	env.end(teardown.End{})
	run = s.claim(grain.Destroy, "app")
	equal(t, len(run.Spec.Options["destroy"]), 0)
	equal(t, run.AlreadyGone, false)
}

func TestAnAmendedTeardownDestroysWhatStandsAndAddsNothing(t *testing.T) {
	s, env := launched(t, blueprintOf("", module("net", "", "inputs: [cidr: wrong]"), module("app", "net", "inputs: [size: small]")))
	s.deploy("net", "app")
	env.end(teardown.End{})
	run := s.claim(grain.Destroy, "app")
	corrected := s.amending(blueprintOf("", module("net", "", "inputs: [cidr: right]"), module("new", "")))
	failsWith(t, errOf(s.Teardown.End(t.Context(), alice, env.id, corrected)), fault.ErrRefused, "teardown is under way")
	run.fail("no")

	env.end(corrected)
	run = s.claim(grain.Destroy, "app")
	equal(t, run.input("size"), `"small"`)
	run.apply().succeed(nil)
	run = s.claim(grain.Destroy, "net")
	equal(t, run.input("cidr"), `"right"`)
	run.apply().succeed(nil)
	env.is("ended: net=destroyed app=destroyed")
}

func TestOnlyAShellThatMayMatterHasTheGrainsPlannedAgain(t *testing.T) {
	s, env := launched(t, single, func(l *envs.Launch) { l.Shell = map[string]string{"SIZE": "small", "LANG": "C"} })
	s.deploy("app")
	env.update(updates.Update{Shell: map[string]string{"SIZE": "small", "LANG": "C.UTF-8"}})
	env.is("active: app=deployed")

	// A dry run replaces the variables too, so the update that follows must not find them unchanged.
	large := updates.Update{Shell: map[string]string{"SIZE": "large"}}
	check(t, errOf(s.Inspections.DryRun(t.Context(), alice, env.id, large)))
	s.look(grain.Preview, "app", "thing.app")
	env.update(large)
	equal(t, s.claim(grain.Deploy, "app").Shell["SIZE"], "large")
}

package engine_test

import (
	"testing"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/engine/updates"
	"github.com/torq-env/torq/grain"
)

func (s *server) amending(blueprint string) teardown.End {
	return teardown.End{File: "web.yaml", Source: []byte(blueprint), Snapshots: map[string]string{"": s.snapshot}}
}

func TestOnlyADeveloperAmendsATeardownOrDeclaresResourcesGone(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(single)
	s.deploy("app")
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
	t.Parallel()
	s := newServer(t)
	env := s.launch(single)
	s.deploy("app")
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
	t.Parallel()
	s := newServer(t)
	env := s.launch(blueprintOf("", module("net", "", "inputs: [cidr: wrong]"), module("app", "net", "inputs: [size: small]")))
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
	t.Parallel()
	s := newServer(t)
	env := s.launch(single, func(l *envs.Launch) { l.Shell = map[string]string{"SIZE": "small", "LANG": "C"} })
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

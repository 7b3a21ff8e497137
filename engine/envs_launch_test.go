package engine_test

import (
	"context"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/source"
)

func TestAWrongLaunchCreatesNothing(t *testing.T) {
	s := parallelServer(t)
	sized := blueprintOf("inputs: {size: {allowed-values: [s, m]}}", module("app", ""))
	limited := blueprintOf("duration: {max: 4h}", module("app", ""))
	at := func(kind, source string) string { return blueprintOf("", declare("app", kind, "", "source: "+source)) }
	lasting := func(duration string) func(*envs.Launch) { return func(l *envs.Launch) { l.Duration = duration } }
	for name, c := range map[string]struct {
		blueprint string
		adjust    func(*envs.Launch)
		says      string
	}{
		"unknown key":       {blueprintOf("", module("app", "", "auto-aprove: false")), nil, "web.yaml:"},
		"cycle":             {blueprintOf("", module("a", "b"), module("b", "a")), nil, "cycle"},
		"failing template":  {blueprintOf("", module("app", "", `inputs: [{x: '<< fail "boom" >>'}]`)), nil, "boom"},
		"reserved variable": {blueprintOf("", module("app", "", "env-vars: [{TF_WORKSPACE: x}]")), nil, "torq owns TF_WORKSPACE"},
		"missing input":     {sized, nil, "size"},
		"wrong input":       {sized, withInput("size", `"xl"`), "xl"},
		"unknown input":     {single, withInput("colour", `"red"`), "colour"},
		"grain's agent":     {blueprintOf("", module("app", "", "agent: {name: edge}")), nil, `unknown agent "edge"`},
		"launch's agent":    {single, func(l *envs.Launch) { l.Agent = "edge" }, `unknown agent "edge"`},
		"input's agent":     {blueprintOf("inputs: {on: {type: agent}}", module("app", "")), withInput("on", `"edge"`), "edge"},
		"unknown store":     {at("terraform", "{store: infra, path: module}"), nil, "--store infra=DIR"},
		"missing snapshot":  {single, func(l *envs.Launch) { l.Snapshots[""] = "feed" }, "upload it first"},
		"missing folder":    {at("terraform", "{path: modules/app}"), nil, "its root holds: hook.sh, module"},
		"module as a unit":  {at("terragrunt", "{path: module}"), nil, "kind: terraform"},
		"unit as a module":  {at("terraform", "{path: unit}"), nil, "kind: terragrunt"},
		"missing script":    {blueprintOf("", module("app", "", "scripts: {pre-tf-init: {source: {path: no.sh}}}")), nil, "pre-tf-init script no.sh"},
		"a later grain's":   {blueprintOf("", module("a", ""), declare("b", "terraform", "a", "source: {path: gone}")), nil, "gone"},
		"slash in name":     {single, named("a/b"), "cannot be an environment's name"},
		"flag as name":      {single, named("-x"), "cannot be an environment's name"},
		"escape in name":    {single, named("a\x1b[2J"), "cannot be an environment's name"},
		"long name":         {single, named(strings.Repeat("n", 101)), "up to 100"},
		"bad duration":      {single, lasting("soon"), "soon"},
		"zero duration":     {single, lasting("0"), "0"},
		"endless duration":  {single, lasting("54w"), "53w"},
		"past the maximum":  {limited, lasting("5h"), "4h at most"},
		"must expire":       {limited, func(l *envs.Launch) { l.NoExpiry = true }, "must expire"},
		"both lifetimes":    {single, func(l *envs.Launch) { l.NoExpiry, l.Duration = true, "1h" }, "not both"},
		"reserved shell":    {single, func(l *envs.Launch) { l.Shell = map[string]string{"TORQ_TOKEN": "x"} }, "TORQ_TOKEN"},
	} {
		t.Run(name, func(t *testing.T) {
			launch := s.request(c.blueprint)
			if c.adjust != nil {
				c.adjust(&launch)
			}
			failsWith(t, s.tryLaunch(alice, launch), fault.ErrInvalid, c.says)
		})
	}
	stranger := alice.In("nowhere")
	failsWith(t, s.tryLaunch(stranger, s.request(single)), fault.ErrNotFound, `no space "nowhere"`)

	equal(t, must(s.Envs.List(t.Context(), alice, envs.Filter{WithEnded: true}, "", 10))(t).Items, nil)
	s.idle()
}

func TestANameIsUniqueAmongLiveEnvironments(t *testing.T) {
	s := parallelServer(t)
	first := s.launch(single, named("demo"))
	for name, says := range map[string]string{"demo": "already exists", first.id: "is the id of another"} {
		launch := s.request(single)
		launch.Name = name
		failsWith(t, s.tryLaunch(alice, launch), fault.ErrRefused, says)
	}
	first.end(teardown.End{})
	equal(t, environment{s: s, t: t, id: "demo"}.view().ID, first.id)
	second := s.launch(single, named("demo"))
	equal(t, environment{s: s, t: t, id: "demo"}.view().ID, second.id)
	failsWith(t, errOf(s.Envs.Get(t.Context(), alice, "dmeo")), fault.ErrNotFound, `no environment "dmeo"`)
}

func TestLaunchDefaults(t *testing.T) {
	s := parallelServer(t)
	view := s.launch(blueprintOf("inputs: {size: {default: s}, on: {type: agent}}", module("app", "")),
		func(l *envs.Launch) { l.Blueprint = "My Web_App!" }).view()
	if !regexp.MustCompile(`^my-web-app-[a-z0-9]{4}$`).MatchString(view.Name) {
		t.Errorf("the default name is %q", view.Name)
	}
	equal(t, view.Inputs, map[string]json.RawMessage{"size": []byte(`"s"`), "on": []byte(`"local"`)})
	equal(t, view.Owner, "alice")
	equal(t, view.ExpiresAt, epoch.Add(2*time.Hour))

	for head, want := range map[string]time.Duration{"duration: {default: 3h}": 3 * time.Hour, "duration: {max: 1h}": time.Hour} {
		equal(t, s.launch(blueprintOf(head, module("app", ""))).view().ExpiresAt, epoch.Add(want))
	}
	equal(t, s.launch(single, func(l *envs.Launch) { l.Duration = "90" }).view().ExpiresAt, epoch.Add(90*time.Minute))
}

func TestTheAccountHasAName(t *testing.T) {
	s := parallelServer(t)
	s.launch(blueprintOf("", module("app", "", "inputs: {account: '<< .accountName >>'}")))
	equal(t, s.claim(grain.Deploy, "app").Spec.Inputs["account"].Text(), "torq")
}

func TestAChainGoesUpAndComesDown(t *testing.T) {
	s, env := launched(t, chain)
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
	s, env := launched(t, blueprintOf("", module("a", ""), module("b", ""), module("c", ""), module("top", "a, b, c")))
	leases := make([]grain.Lease, 3)
	session := s.Dispatch.LocalSession()
	equal(t, together(t, 3, nil, "", func(i int) (err error) {
		leases[i], err = session.Claim(t.Context(), string(rune('x'+i)))
		return err
	}), 3)
	env.is("launching: a=running b=running c=running top=pending")
	for _, held := range leases {
		job{Run: held.Run, s: s, t: t, token: held.Token}.apply("thing")
	}
	equal(t, together(t, 3, nil, "", func(i int) error {
		return session.Finish(t.Context(), leases[i].Token, grain.Result{Outcome: grain.Succeeded})
	}), 3)
	s.deploy("top")
	s.idle()
	env.is("active: a=deployed b=deployed c=deployed top=deployed")
}

func TestAFailureStopsOnlyItsDependentsUntilRetried(t *testing.T) {
	s, env := launched(t, blueprintOf("", module("net", ""), module("dns", ""), module("db", "net"), module("app", "db")))
	s.claim(grain.Deploy, "net").apply("half").fail("Error: quota")
	env.is("launching: net=failed dns=queued db=pending app=pending")
	s.deploy("dns")
	env.is("failed: net=failed dns=deployed db=pending app=pending")
	equal(t, env.grain("net").Reason, "Error: quota")
	equal(t, env.grain("app").Reason, "not started: net failed")
	failsWith(t, env.tryRetry(envs.Retry{Grain: "dns"}), fault.ErrRefused, "dns is deployed")
	failsWith(t, env.tryRetry(envs.Retry{Grain: "nte"}), fault.ErrNotFound, "net, dns, db, app")

	env.retry(envs.Retry{})
	again := s.claim(grain.Deploy, "net")
	equal(t, again.Owned, true)
	equal(t, again.Tools, tools)
	equal(t, again.init().Resources, []string{"terraform_data.half"})
	again.apply("half", "rest").succeed(nil)
	s.deploy("db", "app")
	env.is("active: net=deployed dns=deployed db=deployed app=deployed")
	failsWith(t, env.tryRetry(envs.Retry{}), fault.ErrRefused, "is active")
}

func TestCancelInterruptsAndKeepsTheState(t *testing.T) {
	s := parallelServer(t)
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
	s, env := launched(t, single)
	s.claim(grain.Deploy, "app").succeed(outputs{"url": output(`"x"`)})
	env.is("failed: app=failed")
	equal(t, env.grain("app").Outputs, nil)
}

func TestARunReadsOnlyItsOwnSnapshots(t *testing.T) {
	s := parallelServer(t)
	scripts, unrelated := s.upload("auth.sh"), s.upload("private.txt")
	s.launch(blueprintOf("", module("app", "", "scripts: {pre-tf-init: {source: {store: ops, path: auth.sh}}}")),
		func(l *envs.Launch) { l.Snapshots["ops"] = scripts })
	run := s.claim(grain.Deploy, "app")
	equal(t, run.Spec.Hooks[terraform.PreInit].Script, grain.Source{Snapshot: scripts, Path: "auth.sh", Store: "ops"})
	for _, digest := range []string{s.snapshot, scripts} {
		archive := must(run.session().Snapshot(t.Context(), run.token, digest))(t)
		check(t, errOf(source.Scan(archive, digest)))
		check(t, errOf(io.Copy(io.Discard, archive)))
	}
	refused(t, errOf(run.session().Snapshot(t.Context(), run.token, unrelated)), "no source")
}

func TestACancelledClaimTakesNothing(t *testing.T) {
	s := parallelServer(t)
	s.launch(single)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	failsWith(t, errOf(s.Dispatch.LocalSession().Claim(stopped, "request")), context.Canceled)
	s.claim(grain.Deploy, "app")
}

func TestLateProgressDoesNotChangeTheToolsOfAnApply(t *testing.T) {
	s, env := launched(t, single)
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

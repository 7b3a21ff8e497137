package engine_test

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

func TestAWrongLaunchCreatesNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t)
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
			failsWith(t, errOf(s.Envs.Launch(t.Context(), alice, launch)), fault.ErrInvalid, c.says)
		})
	}
	stranger := alice.In("nowhere")
	failsWith(t, errOf(s.Envs.Launch(t.Context(), stranger, s.request(single))), fault.ErrNotFound, `no space "nowhere"`)

	page, err := s.Envs.List(t.Context(), alice, envs.Filter{WithEnded: true}, "", 10)
	check(t, err)
	equal(t, page.Items, nil)
	s.idle()
}

func TestANameIsUniqueAmongLiveEnvironments(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	first := s.launch(single, named("demo"))
	for name, says := range map[string]string{"demo": "already exists", first.id: "is the id of another"} {
		launch := s.request(single)
		launch.Name = name
		failsWith(t, errOf(s.Envs.Launch(t.Context(), alice, launch)), fault.ErrRefused, says)
	}
	first.end(teardown.End{})
	equal(t, environment{s: s, t: t, id: "demo"}.view().ID, first.id)
	second := s.launch(single, named("demo"))
	equal(t, environment{s: s, t: t, id: "demo"}.view().ID, second.id)
	failsWith(t, errOf(s.Envs.Get(t.Context(), alice, "dmeo")), fault.ErrNotFound, `no environment "dmeo"`)
}

func TestLaunchDefaults(t *testing.T) {
	t.Parallel()
	s := newServer(t)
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

func TestADamagedSnapshotIsNotKept(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	digest, archive := pack(t, "main.tf")
	_, another := pack(t, "other.tf")
	for _, upload := range [][]byte{archive[:len(archive)/2], another, nil} {
		failsWith(t, s.Sources.AddSnapshot(t.Context(), alice, digest, bytes.NewReader(upload)), fault.ErrInvalid)
		stored, err := s.Sources.HasSnapshot(t.Context(), alice, digest)
		check(t, err)
		equal(t, stored, false)
	}
}

func TestTheAdminTokenOutlivesARestart(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	token := s.Access.AdminToken()
	s.restart(0)
	for given, want := range map[string]bool{token: true, "": false, token + "x": false, newServer(t).Access.AdminToken(): false} {
		_, err := s.Access.Authenticate(t.Context(), given)
		equal(t, err == nil, want)
	}
}

func TestTheAccountHasAName(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.launch(blueprintOf("", module("app", "", "inputs: {account: '<< .accountName >>'}")))
	equal(t, s.claim(grain.Deploy, "app").Spec.Inputs["account"].Text(), "torq")
}

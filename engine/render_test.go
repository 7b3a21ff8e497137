package engine_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

func TestOutputsReachDependentsUnchanged(t *testing.T) {
	t.Parallel()
	values := []string{
		`123456789012345678901`, `1.10`, `null`, `"null"`, `"012345"`, `false`, `""`, `"a=b ${x} {{x}} << .envId >>\n&"`,
		`[80,443]`, `{"a":9007199254740993,"b":[null]}`,
	}
	outputs, inputs, shown := map[string]grain.Output{"key": secretOutput(`"marker-key"`)}, "inputs:", "outputs:"
	want := map[string]grain.Value{
		"key":  {JSON: []byte(`"marker-key"`), Sensitive: true},
		"loud": {JSON: []byte(`"MARKER-KEY"`), Sensitive: true},
	}
	wantShown := map[string]string{}
	for i, value := range values {
		name := fmt.Sprint("v", i)
		outputs[name], want[name], wantShown[name] = output(value), grain.Value{JSON: []byte(value)}, value
		inputs += fmt.Sprintf("\n        - %s: << .grains.first.outputs.%[1]s >>", name)
		shown += fmt.Sprintf("\n  %s:\n    value: << .grains.first.outputs.%[1]s >>", name)
	}
	inputs += "\n        - key: << .grains.first.outputs.key >>\n        - loud: << .grains.first.outputs.key | upper >>"

	s := newServer(t)
	env := s.launch(blueprintOf(shown, module("first", ""), module("second", "", inputs)))
	s.claim(grain.Deploy, "first").apply().succeed(outputs)
	second := s.claim(grain.Deploy, "second")
	equal(t, second.Spec.Inputs, want)
	equal(t, second.Secrets, []json.RawMessage{[]byte(`"marker-key"`)})
	second.apply().succeed(nil)
	equal(t, texts(env.view().Outputs), wantShown)
}

func TestTheFirstRenderingWins(t *testing.T) {
	s, env := launched(t, blueprintOf("", module("net", ""), module("app", "net", "inputs: [{salt: '<< randAlphaNum 20 >>'}]")))
	net := s.claim(grain.Deploy, "net").apply()

	// Any event renders what is ready, so these race the result's own rendering.
	var racers sync.WaitGroup
	for range 4 {
		racers.Go(func() {
			for range 4 {
				if err := env.extend("1m"); err != nil {
					t.Error(err)
				}
			}
		})
	}
	net.succeed(nil)
	first := s.claim(grain.Deploy, "app")
	racers.Wait()
	s.idle()

	first.apply("thing").fail("try again")
	s.restart(0)
	env.retry(envs.Retry{Grain: "app"})
	second := s.claim(grain.Deploy, "app")
	equal(t, second.Spec, first.Spec)
	second.apply("thing").succeed(nil)
	env.end(teardown.End{})
	equal(t, s.claim(grain.Destroy, "app").Spec, first.Spec)
}

func TestTheSweepFinishesARenderingThatACrashLeft(t *testing.T) {
	s, env := launched(t, chain)
	s.claim(grain.Deploy, "net").apply()
	// The result's transaction, without the one that follows it.
	check(t, s.records.Write(t.Context(), func(tx *store.Tx) error {
		stored := must(tx.Environment(env.id))(t)
		stored.State.Instance("net").Finish(grain.Result{Outcome: grain.Succeeded}, "")
		return tx.Save(stored, lifecycle.Decide(stored.State, s.now()), s.now())
	}))
	s.restart(0)
	env.is("launching: net=deployed db=pending app=pending")
	s.pass(time.Second)
	s.claim(grain.Deploy, "db")
}

func TestARenderingErrorFailsOnlyItsGrain(t *testing.T) {
	s, env := launched(t, blueprintOf("", module("net", ""),
		module("typo", "", "inputs: [{id: '<< .grains.net.outputs.vcp >>'}]"),
		module("fine", "", "inputs: [{id: '<< .grains.net.outputs.vpc >>'}]")))
	s.claim(grain.Deploy, "net").apply("vpc").succeed(map[string]grain.Output{"vpc": output(`"v-1"`)})
	s.deploy("fine")
	env.is("failed: net=deployed typo=failed fine=deployed")
	contains(t, env.grain("typo").Reason, "web.yaml:", "vcp")

	env.retry(envs.Retry{})
	env.is("failed: net=deployed typo=failed fine=deployed")
	env.tearDown("fine", "net")
	env.is("ended: net=destroyed typo=skipped fine=destroyed")
}

func TestABadBlueprintOutputFailsTheEnvironmentAndKeepsItsGrains(t *testing.T) {
	_, env := deployed(t, blueprintOf("outputs: {url: {value: '<< .grains.app.outputs.host >>'}}", module("app", "")), "app")
	env.is("failed: app=deployed")
	contains(t, env.view().Reason, "host")
	env.tearDown("app")
	env.is("ended: app=destroyed")
}

func TestAUnitIsToldOfTheUnitsThatItDependsOn(t *testing.T) {
	s := parallelServer(t)
	elsewhere := s.upload("unit/terragrunt.hcl")
	env := s.launch(blueprintOf("",
		declare("net", "terragrunt", "", "source: {path: other}"),
		declare("foreign", "terragrunt", "net", "source: {store: infra, path: unit}"),
		module("unrelated", ""),
		declare("app", "terragrunt", "foreign", "source: {path: unit}")),
		func(l *envs.Launch) { l.Snapshots["infra"] = elsewhere })
	outputs := map[string]grain.Output{"vpc": output(`"v-1"`)}
	s.claim(grain.Deploy, "net").apply().succeed(outputs)
	s.deploy("foreign", "unrelated")
	want := []grain.Unit{{Grain: "net", Path: "other", Distance: 2, Outputs: outputs}}
	app := s.claim(grain.Deploy, "app")
	equal(t, app.Upstream, want)
	app.apply().succeed(nil)

	env.tearDown("unrelated")
	equal(t, s.claim(grain.Destroy, "app").Upstream, want)
}

// marker is a secret. Whatever a caller can read without revealing is searched for it.
const marker = "hunter2-marker"

func (e environment) showsNoSecret() {
	e.t.Helper()
	outputs := must(e.s.Envs.Outputs(e.t.Context(), alice, e.id, false))(e.t)
	all, err := json.Marshal(struct {
		View    envs.Environment
		Outputs map[string]json.RawMessage
		History []string
	}{e.view(), outputs, e.history()})
	check(e.t, err)
	if strings.Contains(strings.ToLower(string(all)), marker) {
		e.t.Fatalf("a secret shows in %s", all)
	}
}

func TestSecretsShowOnlyWhenRevealed(t *testing.T) {
	s, env := launched(t, blueprintOf(`inputs: {password: {sensitive: true}, dsn: {}}
outputs:
  direct: {value: '<< .inputs.password >>'}
  loud: {value: '<< .grains.app.outputs.token | upper >>'}
  echoed: {value: '<< .grains.app.outputs.plain >>-marker'}
  plain: {value: '<< .grains.app.outputs.plain >>'}`,
		module("app", "", "inputs: [{password: '<< .inputs.password >>'}]")),
		func(l *envs.Launch) {
			l.Inputs = map[string]json.RawMessage{"password": []byte(`"` + marker + `"`), "dsn": []byte(`"db://u:` + marker + `@host"`)}
			l.Shell = map[string]string{"AWS_SECRET_ACCESS_KEY": marker}
		})
	run := s.claim(grain.Deploy, "app")
	equal(t, run.Spec.Inputs["password"], grain.Value{JSON: []byte(`"` + marker + `"`), Sensitive: true})
	run.apply("user/" + marker).succeed(map[string]grain.Output{"token": secretOutput(`"t-` + marker + `"`), "plain": output(`"hunter2"`)})
	env.is("active: app=deployed")
	env.showsNoSecret()
	equal(t, texts(env.view().Outputs), map[string]string{"direct": `"***"`, "loud": `"***"`, "echoed": `"***"`, "plain": `"hunter2"`})
	equal(t, env.view().ShellVariables, []string{"AWS_SECRET_ACCESS_KEY"})
	equal(t, env.count("alice revealed"), 0)

	revealed := must(s.Envs.Outputs(t.Context(), alice, env.id, true))(t)
	equal(t, string(revealed["direct"]), `"`+marker+`"`)
	contains(t, env.state("app"), marker)
	equal(t, env.count("alice revealed: the sensitive outputs"), 1)
	equal(t, env.count("alice app revealed: its state"), 1)
	env.showsNoSecret()
}

func TestErrorsHoldNoSecret(t *testing.T) {
	s := parallelServer(t)
	for _, spec := range [][]string{
		{"source: {path: module}", "agent: {name: '<< .inputs.password >>'}"},
		{"source: {path: '<< .inputs.password >>'}"},
		{"source: {path: module}", "inputs: [{x: '<< fail .inputs.password >>'}]"},
	} {
		launch := s.request(blueprintOf("inputs: {password: {sensitive: true}}", declare("app", "terraform", "", spec...)))
		withInput("password", `"`+marker+`"`)(&launch)
		err := s.tryLaunch(alice, launch)
		failsWith(t, err, fault.ErrInvalid)
		if strings.Contains(err.Error(), marker) {
			t.Errorf("a secret shows in %q", err)
		}
	}

	env := s.launch(blueprintOf("", module("vault", ""),
		module("a", "", "inputs: [{x: '<< fail .grains.vault.outputs.key >>'}]"),
		module("b", "", "agent: {name: '<< .grains.vault.outputs.key >>'}")))
	s.claim(grain.Deploy, "vault").apply().succeed(map[string]grain.Output{"key": secretOutput(`"` + marker + `"`)})
	env.is("failed: vault=deployed a=failed b=failed")
	env.showsNoSecret()
}

func TestASecretOutputIsMaskedInAResourcesAddress(t *testing.T) {
	s, env := launched(t, blueprintOf("", module("vault", ""), module("app", "vault")))
	vault := s.claim(grain.Deploy, "vault").apply()
	withOutput := `{"outputs":{"key":{"value":"` + marker + `","type":"string","sensitive":true}},`
	check(t, vault.put(withOutput+stateOf(vault.Instance, 2, "own/"+marker)[1:]))
	env.showsNoSecret()
	vault.succeed(map[string]grain.Output{"key": secretOutput(`"` + marker + `"`)})

	// A Terragrunt dependency hands an output on without a template.
	s.claim(grain.Deploy, "app").apply("user/" + marker)
	equal(t, env.grain("app").Resources, []string{`terraform_data.user["***"]`})
}

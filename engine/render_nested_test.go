package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

var infra = blueprintOf(`inputs:
  vpc: {}
  size: {default: small, allowed-values: [small, large]}
  password: {default: nested-secret, sensitive: true}
outputs:
  host: {value: << .grains.db.outputs.host >>}
  token: {value: << randAlphaNum 12 >>}`,
	module("disk", ""),
	module("db", "disk", "inputs: {vpc: << .inputs.vpc >>, size: << .inputs.size >>}", "env-vars: {OWN: inner}"))

func TestANestedBlueprintIsPartOfOneGraph(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	shared := s.repository(map[string]string{"blueprints/infra.yml": infra})
	env := s.launch(blueprintOf("outputs: {token: {value: << .grains.infra.outputs.token >>}}",
		module("net", ""),
		declare("infra", "blueprint", "", `source: {store: shared, path: 'blueprints\infra'}`,
			"inputs: {vpc: << .grains.net.outputs.id >>}", "env-vars: {OWN: outer, HANDED: down}"),
		module("app", "", "inputs: {db: << .grains.infra.outputs.host >>, token: << .grains.infra.outputs.token >>}"),
	), func(l *envs.Launch) { l.Snapshots["shared"] = shared })
	env.is("launching: net=queued infra/disk=pending infra/db=pending app=pending")
	equal(t, env.grain("infra/db").DependsOn, []string{"infra/disk", "net"})
	equal(t, env.grain("app").DependsOn, []string{"infra/disk", "infra/db"})

	s.claim(grain.Deploy, "net").apply("thing").succeed(outputs{"id": secretOutput(`123456789012345678`)})
	s.deploy("infra/disk")
	s.restart(0)
	db := s.claim(grain.Deploy, "infra/db")
	equal(t, db.Spec.Source, grain.Source{Snapshot: shared, Path: "module", Store: "shared"})
	equal(t, db.Spec.Inputs["vpc"].Sensitive, true)
	equal(t, db.Spec.Inputs["vpc"].Text()+" "+db.input("size"), `123456789012345678 "small"`)
	equal(t, db.Spec.EnvVars["OWN"].Text()+" "+db.Spec.EnvVars["HANDED"].Text(), "inner down")
	contains(t, fmt.Sprintf("%s", db.Secrets), "nested-secret")
	db.apply("thing").succeed(outputs{"host": output(`"db.test"`)})
	app := s.claim(grain.Deploy, "app")
	equal(t, app.input("db"), `"db.test"`)
	app.apply("thing").succeed(nil)
	equal(t, string(env.view().Outputs["token"]), app.input("token"))
	equal(t, env.count("infra "), 0)

	env.end(teardown.End{})
	for _, name := range []string{"app", "infra/db", "infra/disk", "net"} {
		run := s.claim(grain.Destroy, name)
		s.idle()
		run.apply().succeed(nil)
	}
	env.is("ended: net=destroyed infra/disk=destroyed infra/db=destroyed app=destroyed")
}

func TestANestedBlueprintUnderAMatrixOverAnOutput(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.snapshot = s.repository(map[string]string{"infra.yaml": infra})
	env := s.launch(blueprintOf("outputs: {hosts: {value: << .grains.site.outputs.host >>}}",
		module("net", ""),
		with(nest("site", "", "infra.yaml", "inputs: {vpc: v, size: << .matrix.size >>}", "mode: no-termination"),
			"matrix: {size: << .grains.net.outputs.sizes >>}")))
	s.claim(grain.Deploy, "net").apply("thing").succeed(outputs{"sizes": output(`["large"]`)})
	s.deploy("site[large]/disk")
	db := s.claim(grain.Deploy, "site[large]/db")
	equal(t, db.input("size"), `"large"`)
	db.apply("thing").succeed(outputs{"host": output(`"db.test"`)})
	equal(t, texts(env.view().Outputs), map[string]string{"hosts": `{"large":"db.test"}`})
	env.end(teardown.End{})
	equal(t, env.view().Reason, "left standing: net, site[large]/disk, site[large]/db")
}

func TestANestedBlueprintsOwnFailureIsShown(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.snapshot = s.repository(map[string]string{"infra.yaml": infra})
	env := s.launch(blueprintOf("", module("net", ""), nest("infra", "", "infra.yaml", "inputs: {vpc: v, size: << .grains.net.outputs.size >>}")))
	s.claim(grain.Deploy, "net").apply("thing").succeed(outputs{"size": secretOutput(`"` + strings.Repeat("huge", 40) + `"`)})
	env.is("failed: net=deployed infra=failed infra/disk=pending infra/db=pending")
	contains(t, env.grain("infra").Reason, `infra.yaml: input "size": the value is not one of those allowed`)
	equal(t, env.grain("infra/db").Reason, "not started: infra failed")
}

func TestMistakesInNestedBlueprintsStopTheLaunch(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	wraps := func(path string) string { return blueprintOf("", nest("n", "", path)) }
	files := map[string]string{
		"infra.yaml": infra, "a.yaml": wraps("b"), "b.yaml": wraps("a.yaml"), "broken.yaml": "spec_version: 2\ngrains: {x: {}}",
		"helm.yaml":  blueprintOf("", declare("chart", "helm", "", "source: {path: module}")),
		"lost.yaml":  blueprintOf("", declare("db", "terraform", "", "source: {path: nowhere}")),
		"wide.yaml":  blueprintOf("", with(module("m", ""), "matrix: {i: << until 600 >>}")),
		"deep9.yaml": single,
	}
	for depth := 1; depth < 9; depth++ {
		files[fmt.Sprintf("deep%d.yaml", depth)] = wraps(fmt.Sprint("deep", depth+1))
	}
	s.snapshot = s.repository(files)
	for cause, blueprint := range map[string]string{
		"recursive, in a cycle: a.yaml -> b.yaml -> a.yaml": wraps("a.yaml") + "# outermost",
		"limit of 8 deep":                      wraps("deep1"),
		"the blueprint none is not in":         wraps("none"),
		`broken.yaml:2:10: grain "x" needs`:    wraps("broken"),
		"helm":                                 wraps("helm"),
		"lost.yaml:8:22: the source folder":    wraps("lost"),
		`infra.yaml: input "vpc" is required`:  wraps("infra"),
		`unknown input "vcp"; did you mean`:    blueprintOf("", nest("n", "", "infra", "inputs: {vcp: v}")),
		`infra.yaml has no output "hots"`:      blueprintOf("", nest("n", "", "infra", "inputs: {vpc: v}", "outputs: [hots]")),
		"limit of 1,000 grains":                blueprintOf("", nest("a", "", "wide"), nest("b", "", "wide")),
		"the source folder nowhere is not in ": blueprintOf("", module("net", ""), with(nest("n", "", "lost"), "when: << .grains.net.outputs.go >>")),
	} {
		s.refuses(blueprint, fault.ErrInvalid, cause)
	}
	s.launch(wraps("deep2")).is("launching: n/n/n/n/n/n/n/n/app=queued")
}

func TestAnUpstreamUnitIsFoundThroughGroupsAndSkippedGrains(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	unit := func(name, dependsOn string) string {
		return declare(name, "terragrunt", dependsOn, "source: {path: unit}")
	}
	s.snapshot = s.repository(map[string]string{"inner.yaml": blueprintOf("", unit("vpc", ""))})
	s.launch(blueprintOf("", nest("net", "", "inner"), with(unit("cache", "net"), "when: false"), unit("app", "cache")))
	s.deploy("net/vpc")
	equal(t, s.claim(grain.Deploy, "app").Upstream, []grain.Unit{{Grain: "net/vpc", Path: "unit", Distance: 2}})
}

func TestANestedOutputOfASkippedGrainIsNullAndASlipInOneCreatesNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.snapshot = s.repository(map[string]string{
		"inner.yaml": blueprintOf("outputs: {cache: {value: << .grains.cache.outputs.host >>}}", module("db", ""), with(module("cache", ""), "when: false")),
	})
	forwarding := func(name string) string {
		return blueprintOf("outputs: {one: {value: << .grains.one.outputs."+name+" >>}, all: {value: << .grains.all.outputs.cache >>}}",
			nest("one", "", "inner"), with(nest("all", "one", "inner"), "matrix: {zone: [a]}"))
	}
	s.refuses(forwarding("cahce"), fault.ErrInvalid, `inner.yaml has no output "cahce"`)
	env := s.launch(forwarding("cache"))
	s.deploy("one/db", "all[a]/db")
	equal(t, env.view().Status, "active")
	equal(t, texts(env.view().Outputs), map[string]string{"one": "null", "all": "null"})
}

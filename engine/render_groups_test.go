package engine_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

type outputs = map[string]grain.Output

func TestASkippedGrainBlocksNothingAndKeepsTheOrder(t *testing.T) {
	s, env := launched(t, blueprintOf("outputs: {cache: {value: << .grains.cache.outputs.host >>}}",
		module("net", ""),
		with(module("cache", "net"), "when: ' false '"),
		module("app", "", "inputs: {cached: << .grains.cache.is_active >>}")))
	env.is("launching: net=queued cache=pending app=pending")
	s.deploy("net")
	app := s.claim(grain.Deploy, "app")
	equal(t, app.input("cached"), "false")
	app.apply("thing").succeed(nil)
	env.is("active: net=deployed cache=skipped app=deployed")
	equal(t, texts(env.view().Outputs), map[string]string{"cache": "null"})

	env.end(teardown.End{})
	equal(t, env.grain("net").Reason, "kept until app is gone")
	s.destroy("app", "net")
	env.is("ended: net=destroyed cache=skipped app=destroyed")
	equal(t, env.grain("cache").Reason, "its `when` is false")
}

func TestAMatrixRunsInTurnsAndReadsAsAMap(t *testing.T) {
	s, env := launched(t, blueprintOf("inputs: {zones: {}}",
		with(module("web", "", "inputs: {zone: << .matrix.zone >>}"),
			"matrix: {zone: << .inputs.zones >>}", "max-parallel: 2", `when: << ne .matrix.zone "off" >>`),
		module("lb", "", "inputs: {all: << .grains.web.outputs >>, hosts: << .grains.web.outputs.host >>, one: << .grains.web.outputs.b.host >>}"),
	), withInput("zones", `"[\"a\", \"off\", \"b\", 7]"`))
	env.is("launching: web[a]=queued web[off]=skipped web[b]=queued web[7]=pending lb=pending")
	equal(t, env.grain("web[7]").Reason, "waits for its turn: web has max-parallel 2")
	equal(t, env.grain("lb").DependsOn, []string{"web[a]", "web[off]", "web[b]", "web[7]"})
	for _, want := range []struct{ key, zone string }{{"a", `"a"`}, {"b", `"b"`}, {"7", "7"}} {
		web := s.claim(grain.Deploy, "web["+want.key+"]")
		equal(t, web.input("zone"), want.zone)
		web.apply("thing").succeed(outputs{"host": output(`"` + want.key + `.test"`)})
	}
	lb := s.claim(grain.Deploy, "lb")
	equal(t, lb.input("all"), `{"7":{"host":"7.test"},"a":{"host":"a.test"},"b":{"host":"b.test"}}`)
	equal(t, lb.input("hosts"), `{"7":"7.test","a":"a.test","b":"b.test"}`)
	equal(t, lb.input("one"), `"b.test"`)
	lb.apply("thing").succeed(nil)

	env.tearDown("lb")
	env.is("ending: web[a]=destroying web[off]=skipped web[b]=destroying web[7]=deployed lb=destroyed")
	s.destroy("web[a]", "web[b]", "web[7]")
	equal(t, env.view().Status, "ended")
}

var overZones = blueprintOf("",
	module("net", ""),
	with(module("web", ""), "matrix: {zone: << .grains.net.outputs.zones >>}"),
	module("lb", "", "inputs: {all: << .grains.web.outputs >>, any: << .grains.web.is_active >>}"))

func TestAMatrixOverAnOutputExpandsWhenThatIsKnown(t *testing.T) {
	s, env := launched(t, overZones)
	s.claim(grain.Deploy, "net").fail("no")
	env.is("failed: net=failed web=pending lb=pending")
	env.retry(envs.Retry{})
	s.claim(grain.Deploy, "net").apply("thing").succeed(outputs{"zones": output(`["10.0.0.0/24", "b"]`)})
	s.restart(0)
	env.is("launching: net=deployed web[10.0.0.0/24]=queued web[b]=queued lb=pending")
	s.claim(grain.Deploy, "web[10.0.0.0/24]").fail("no")
	s.deploy("web[b]")
	equal(t, env.grain("lb").Reason, "not started: web[10.0.0.0/24] failed")
	env.retry(envs.Retry{Grain: "web"})
	s.deploy("web[10.0.0.0/24]", "lb")
	equal(t, env.view().Status, "active")
}

func TestOnlyAnEmptyListIsAnEmptyMatrix(t *testing.T) {
	s, env := launched(t, overZones)
	s.claim(grain.Deploy, "net").apply("thing").succeed(outputs{"zones": output(`[]`)})
	env.is("launching: net=deployed web=skipped lb=queued")
	lb := s.claim(grain.Deploy, "lb")
	equal(t, lb.input("all")+lb.input("any"), "{}false")

	many, _ := json.Marshal(numbers(999))
	for cause, zones := range map[string]grain.Output{
		"null is not a list":    output(`null`),
		`"" is not a list`:      output(`""`),
		`"a,b" is not a list`:   output(`"a,b"`),
		`duplicate value "1"`:   output(`[1, "1"]`),
		"sensitive":             secretOutput(`["hunter22"]`),
		"an instance's key":     output(`[{"a": 1}]`),
		"limit of 1,000 grains": output(string(many)),
	} {
		env := s.launch(overZones)
		s.claim(grain.Deploy, "net").apply("thing").succeed(outputs{"zones": zones})
		env.is("failed: net=deployed web=failed lb=pending")
		contains(t, env.grain("web").Reason, cause)
	}

	skipped := with(module("net", ""), "when: false")
	for _, zones := range []string{"<< .grains.net.outputs.zones >>", "<< keys .grains.net.outputs >>"} {
		env = s.launch(blueprintOf("", skipped, with(module("web", ""), "matrix: {zone: "+zones+"}")))
		env.is("failed: net=skipped web=failed")
		contains(t, env.grain("web").Reason, `grain "net" was skipped`)
	}
	s.launch(blueprintOf("", skipped, with(module("web", ""),
		"matrix: {zone: << .grains.net.outputs.zones >>}", "when: << .grains.net.is_active >>"))).is("active: net=skipped web=skipped")
}

func numbers(count int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = i
	}
	return all
}

func TestAMatrixThatIsKnownAtLaunchIsCheckedThen(t *testing.T) {
	s := parallelServer(t)
	over := func(head, matrix string, spec ...string) string {
		return blueprintOf(head, with(declare("web", "terraform", "", append(spec, "outputs: []")...), "matrix: "+matrix))
	}
	const fromModule = "source: {path: module}"
	s.refuses(over("inputs: {z: {default: [a, a]}}", "{z: << .inputs.z >>}", fromModule), fault.ErrInvalid, `duplicate value "a"`)
	s.refuses(over("inputs: {z: {default: [a], sensitive: true}}", "{z: << .inputs.z >>}", fromModule), fault.ErrInvalid, "sensitive")
	s.refuses(over("", "{x: << until 40 >>, y: << until 40 >>}", fromModule), fault.ErrInvalid, "limit of 1,000 grains")
	s.refuses(over("", `{x: ["a,b", a], y: [c, "b,c"]}`, fromModule), fault.ErrInvalid, `duplicate key "a,b,c"`)
	s.refuses(over("", "{dir: [module, nowhere]}", "source: {path: << .matrix.dir >>}"), fault.ErrInvalid, "nowhere is not in its repository")
	s.launch(over("", "{x: [a, b], y: [1.10, 2]}", fromModule)).is("launching: web[a,1.10]=queued web[a,2]=queued web[b,1.10]=queued web[b,2]=queued")
}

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
	s := parallelServer(t)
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
	contains(t, db.secrets(), "nested-secret")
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
	s := serverWithFiles(t, map[string]string{"infra.yaml": infra})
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
	s := serverWithFiles(t, map[string]string{"infra.yaml": infra})
	env := s.launch(blueprintOf("", module("net", ""), nest("infra", "", "infra.yaml", "inputs: {vpc: v, size: << .grains.net.outputs.size >>}")))
	s.claim(grain.Deploy, "net").apply("thing").succeed(outputs{"size": secretOutput(`"` + strings.Repeat("huge", 40) + `"`)})
	env.is("failed: net=deployed infra=failed infra/disk=pending infra/db=pending")
	contains(t, env.grain("infra").Reason, `infra.yaml: input "size": the value is not one of those allowed`)
	equal(t, env.grain("infra/db").Reason, "not started: infra failed")
}

func TestErrorsInNestedBlueprintsStopTheLaunch(t *testing.T) {
	s := parallelServer(t)
	wraps := func(path string) string { return blueprintOf("", nest("n", "", path)) }
	files := map[string]string{
		"infra.yaml": infra, "a.yaml": wraps("b"), "b.yaml": wraps("a.yaml"), "broken.yaml": "spec_version: 2\ngrains: {x: {}}",
		"argocd.yaml": blueprintOf("", declare("chart", "argocd", "", "source: {path: module}")),
		"lost.yaml":   blueprintOf("", declare("db", "terraform", "", "source: {path: nowhere}")),
		"wide.yaml":   blueprintOf("", with(module("m", ""), "matrix: {i: << until 600 >>}")),
		"deep9.yaml":  single,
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
		"argocd":                               wraps("argocd"),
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
	s := parallelServer(t)
	unit := func(name, dependsOn string) string {
		return declare(name, "terragrunt", dependsOn, "source: {path: unit}")
	}
	s.snapshot = s.repository(map[string]string{"inner.yaml": blueprintOf("", unit("vpc", ""))})
	s.launch(blueprintOf("", nest("net", "", "inner"), with(unit("cache", "net"), "when: false"), unit("app", "cache")))
	s.deploy("net/vpc")
	equal(t, s.claim(grain.Deploy, "app").Upstream, []grain.Unit{{Grain: "net/vpc", Path: "unit", Distance: 2}})
}

func TestANestedOutputOfASkippedGrainIsNullAndASlipInOneCreatesNothing(t *testing.T) {
	s := serverWithFiles(t, map[string]string{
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

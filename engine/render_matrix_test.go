package engine_test

import (
	"encoding/json"
	"testing"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

type outputs = map[string]grain.Output

func TestASkippedGrainBlocksNothingAndKeepsTheOrder(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(blueprintOf("outputs: {cache: {value: << .grains.cache.outputs.host >>}}",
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
	t.Parallel()
	s := newServer(t)
	env := s.launch(blueprintOf("inputs: {zones: {}}",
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

	env.end(teardown.End{})
	s.destroy("lb")
	env.is("ending: web[a]=destroying web[off]=skipped web[b]=destroying web[7]=deployed lb=destroyed")
	s.destroy("web[a]", "web[b]", "web[7]")
	equal(t, env.view().Status, "ended")
}

var overZones = blueprintOf("",
	module("net", ""),
	with(module("web", ""), "matrix: {zone: << .grains.net.outputs.zones >>}"),
	module("lb", "", "inputs: {all: << .grains.web.outputs >>, any: << .grains.web.is_active >>}"))

func TestAMatrixOverAnOutputExpandsWhenThatIsKnown(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(overZones)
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
	t.Parallel()
	s := newServer(t)
	env := s.launch(overZones)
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
	t.Parallel()
	s := newServer(t)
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

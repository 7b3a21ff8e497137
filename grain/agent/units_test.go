package agent

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/tool/tooltest"
)

const (
	oldestTerragrunt = "0.67.16"
	linkModule       = `variable "before" { default = "" }
output "name" { value = "${var.before}+" }`
	sourced = "terraform { source = \"${get_repo_root()}/module\" }\n"
)

// forEachTerragrunt runs a test, in parallel, on the newest Terragrunt or, below TestHeavy_OlderTerragrunts, on the others.
func forEachTerragrunt(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	versions := []string{"1.0.6"}
	if tooltest.IsHeavy(t) {
		versions = []string{oldestTerragrunt, "0.79.3", "0.85.1"}
	}
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

func TestHeavy_OlderTerragrunts(t *testing.T) {
	t.Parallel()
	t.Run("DiscoverFindsUnitsAndEdges", TestDiscoverFindsUnitsAndEdges)
	t.Run("DiscoverSaysWhatIsWrong", TestDiscoverSaysWhatIsWrong)
	t.Run("DiscoverNeverDropsAJSONUnitsEdges", TestDiscoverNeverDropsAJSONUnitsEdges)
	t.Run("DiscoverRunsTheHookThatItNeeds", TestDiscoverRunsTheHookThatItNeeds)
	t.Run("AStacksUnitsAreFoundAndRun", TestAStacksUnitsAreFoundAndRun)
	t.Run("AUnitDoesNotEvaluateItsDeployedDependencies", TestAUnitDoesNotEvaluateItsDeployedDependencies)
	t.Run("StubsLeaveDependenciesTheirMeaning", TestStubsLeaveDependenciesTheirMeaning)
}

func allUnits(version, unit string) grain.Spec {
	return grain.Spec{
		Kind: "terragrunt", TGVersion: version, TFVersion: "1.15.5", Source: grain.Source{Path: "live"}, AllUnits: true, Unit: unit,
	}
}

func discover(t *testing.T, version string, files map[string]string) (grain.Result, *fakeServer) {
	t.Helper()
	files["module/main.tf"] = linkModule
	return newRig(t).run(grain.Run{Action: grain.Discover, Spec: allUnits(version, "")}, files)
}

func TestDiscoverFindsUnitsAndEdges(t *testing.T) {
	const parent = "include \"root\" { path = find_in_parent_folders() }\n"
	forEachTerragrunt(t, func(t *testing.T, version string) {
		result, server := discover(t, version, map[string]string{
			terraform.PreInit: "exit 1",
			// It makes sense only where it is included.
			"live/terragrunt.hcl": sourced + `locals { own = file("${get_terragrunt_dir()}/name") }`,
			"live/a/name":         "a", "live/a/terragrunt.hcl": parent,
			"common/a.hcl": "locals { path = \"${get_terragrunt_dir()}/../a\" }\ndependency \"a\" { config_path = local.path }",
			"live/b/terragrunt.hcl": sourced + `include "a" { path = "../../common/a.hcl" }
inputs = { before = dependency.a.outputs.name }`,
			"common/read.hcl": `dependency "a" {
  config_path  = "${get_repo_root()}/live/a"
  mock_outputs = { name = "mock" }
  mock_outputs_allowed_terraform_commands = ["validate"]
}
skip = false
locals { next = "../../b" }`,
			"live/group/c/terragrunt.hcl": sourced + `locals { read = read_terragrunt_config("../../../common/read.hcl") }
dependencies { paths = [local.read.locals.next, "../../../outside"] }`,
			"outside/terragrunt.hcl":        sourced + `dependencies { paths = ["../live/off"] }`,
			"live/off/terragrunt.hcl":       sourced + "skip = false\ndependency \"a\" {\n config_path = \"../a\"\n enabled = false\n}",
			"live/generated/terragrunt.hcl": "generate \"main\" {\n path = \"main.tf\"\n if_exists = \"error\"\n contents = \"\"\n}",
			"live/late/terragrunt.hcl": `dependency "a" { config_path = "../a" }
terraform { source = "../../module" }
remote_state {
  backend = "local"
  config  = { path = dependency.a.outputs.name }
}`,
			"common/exposed.hcl": `locals { source = "../../module" }
dependency "a" { config_path = "../a" }
inputs = { before = dependency.a.outputs.name }`,
			"live/exposed/terragrunt.hcl": `include "it" {
  path           = "../../common/exposed.hcl"
  expose         = true
  merge_strategy = "deep"
}
terraform { source = include.it.locals.source }`,
			"live/empty/terragrunt.hcl":                   "inputs = {}",
			"live/skipped/terragrunt.hcl":                 sourced + "locals { no = true }\nskip = local.no",
			"common/exclude.hcl":                          "exclude {\n if = true\n actions = [\"all\"]\n exclude_dependencies = true\n}",
			"live/excluded/terragrunt.hcl":                sourced + "include \"x\" { path = \"../../common/exclude.hcl\" }\ndependencies { paths = [\"../needed\"] }",
			"live/needed/terragrunt.hcl":                  sourced,
			"live/kept/terragrunt.hcl":                    sourced + "exclude {\n if = true\n actions = [\"destroy\"]\n}",
			"live/a/.terragrunt-cache/x/y/terragrunt.hcl": sourced,
		})
		want := []grain.FoundUnit{
			{Name: "a", Path: "a"},
			{Name: "b", Path: "b", DependsOn: []string{"a"}},
			{Name: "exposed", Path: "exposed", DependsOn: []string{"a"}},
			{Name: "generated", Path: "generated"},
			{Name: "group/c", Path: "group/c", DependsOn: []string{"b", "off"}},
			{Name: "kept", Path: "kept"},
			{Name: "late", Path: "late", DependsOn: []string{"a"}},
			{Name: "off", Path: "off"},
		}
		if diff := cmp.Diff(want, result.Units); diff != "" || result.Outcome != grain.Succeeded {
			t.Errorf("%s: %s\n%s", result.Outcome, diff, server.log())
		}
		for _, call := range []string{"State", "ClaimState", "BeginApply"} {
			if slices.Contains(server.handled, call) {
				t.Errorf("it called %s", call)
			}
		}
	})
}

func TestDiscoverSaysWhatIsWrong(t *testing.T) {
	forEachTerragrunt(t, func(t *testing.T, version string) {
		for want, files := range map[string]map[string]string{
			"no unit in or below live":      {"live/root.hcl": ""},
			"every unit in live is skipped": {"live/a/terragrunt.hcl": sourced + "skip = true"},
			"would both be called live":     {"live/terragrunt.hcl": sourced, "live/live/terragrunt.hcl": sourced},
			"live/a/terragrunt.hcl":         {"live/a/terragrunt.hcl": sourced + "dependencies { paths = [local.typo] }"},
			"nope.hcl":                      {"live/a/terragrunt.hcl": sourced + `include "it" { path = "nope.hcl" }`},
			"live/gone":                     {"live/a/terragrunt.hcl": sourced + `dependency "b" { config_path = "../gone" }`},
			"cycle": {
				"live/a/terragrunt.hcl": sourced + `dependency "b" { config_path = "../b" }`,
				"live/b/terragrunt.hcl": sourced + `dependencies { paths = ["../a"] }`,
			},
		} {
			result, server := discover(t, version, files)
			if result.Outcome != grain.Failed || !strings.Contains(result.Reason, want) {
				t.Errorf("got %+v, want %q\n%s", result, want, server.log())
			}
		}
	})
}

func TestDiscoverNeverDropsAJSONUnitsEdges(t *testing.T) {
	forEachTerragrunt(t, func(t *testing.T, version string) {
		result, _ := discover(t, version, map[string]string{
			"live/a/terragrunt.hcl":      sourced,
			"live/b/terragrunt.hcl.json": `{"terraform": {"source": "../../module"}, "dependencies": {"paths": ["../a"]}}`,
		})
		read := len(result.Units) == 2 && slices.Equal(result.Units[1].DependsOn, []string{"a"})
		if refused := strings.Contains(result.Reason, "terragrunt.hcl.json"); refused != (version == "1.0.6") || read == refused {
			t.Errorf("got %+v", result)
		}
	})
}

func TestDiscoverRunsTheHookThatItNeeds(t *testing.T) {
	forEachTerragrunt(t, func(t *testing.T, version string) {
		result, server := discover(t, version, map[string]string{
			terraform.PreInit:       "export FIRST=../a",
			"live/a/terragrunt.hcl": sourced,
			"live/b/terragrunt.hcl": sourced + "locals { first = get_env(\"FIRST\") }\ndependencies { paths = [local.first] }",
		})
		if len(result.Units) != 2 || !slices.Equal(result.Units[1].DependsOn, []string{"a"}) {
			t.Errorf("got %+v\n%s", result, server.log())
		}
	})
}

func deployed(path, name string, distance int) grain.Unit {
	output := grain.Output{Value: json.RawMessage(`"` + name + `"`), Type: json.RawMessage(`"string"`)}
	return grain.Unit{Grain: path, Path: path, Distance: distance, Outputs: map[string]grain.Output{"name": output}}
}

func TestAStacksUnitsAreFoundAndRun(t *testing.T) {
	files := map[string]string{
		"live/units/first/terragrunt.hcl": sourced,
		"live/units/next/terragrunt.hcl": sourced + `dependency "it" {
  config_path  = values.after
  mock_outputs = { name = "mock" }
}
inputs = { before = dependency.it.outputs.name }`,
		"live/dev/terragrunt.stack.hcl": `unit "db" {
  source = "../units/first"
  path   = "db"
}
unit "app" {
  source = "../units/next"
  path   = "app"
  values = { after = "../db" }
}`,
	}
	forEachTerragrunt(t, func(t *testing.T, version string) {
		files := maps.Clone(files)
		result, server := discover(t, version, files)
		if version == oldestTerragrunt {
			if !strings.Contains(result.Reason, "live/dev/terragrunt.stack.hcl is a stack, and this version of Terragrunt has no stacks") {
				t.Errorf("got %+v", result)
			}
			return
		}
		want := []grain.FoundUnit{
			{Name: "dev/app", Path: "dev/.terragrunt-stack/app", DependsOn: []string{"dev/db"}},
			{Name: "dev/db", Path: "dev/.terragrunt-stack/db"},
		}
		if diff := cmp.Diff(want, result.Units); diff != "" {
			t.Fatalf("%s\n%s", diff, server.log())
		}
		spec := allUnits(version, want[0].Path)
		spec.Inputs, spec.Outputs = map[string]grain.Value{"anothers": {JSON: json.RawMessage("1")}}, []string{"anothers"}
		upstream := []grain.Unit{deployed("live/"+want[1].Path, "db", 1)}
		result, server = newRig(t).run(grain.Run{Action: grain.Deploy, Spec: spec, Upstream: upstream}, files)
		if string(result.Outputs["name"].Value) != `"db+"` || len(result.Warnings) > 0 {
			t.Errorf("got %+v\n%s", result, server.log())
		}
	})
}

// chain returns units that each depend on the one before, and all but the last as deployed.
func chain(length int) (files map[string]string, upstream []grain.Unit) {
	files = map[string]string{"module/main.tf": linkModule, "live/0/terragrunt.hcl": sourced}
	for i := 1; i < length; i++ {
		files[fmt.Sprintf("live/%d/terragrunt.hcl", i)] = sourced +
			fmt.Sprintf("dependency \"it\" { config_path = \"../%d\" }\ninputs = { before = dependency.it.outputs.name }\n", i-1)
		upstream = append(upstream, deployed(fmt.Sprint("live/", i-1), fmt.Sprint(i-1), length-i))
	}
	return files, upstream
}

func TestAUnitDoesNotEvaluateItsDeployedDependencies(t *testing.T) {
	forEachTerragrunt(t, func(t *testing.T, version string) {
		files, upstream := chain(3)
		files["live/1/terragrunt.hcl"] += `locals { trap = run_cmd("false") }`
		files["live/2/terragrunt.hcl"] += `locals { still = regex("trap", file("../1/terragrunt.hcl")) }`
		for _, action := range []grain.Action{grain.Deploy, grain.Destroy} {
			result, server := newRig(t).run(grain.Run{Action: action, Spec: allUnits(version, "2"), Upstream: upstream}, files)
			if result.Outcome != grain.Succeeded || action == grain.Deploy && string(result.Outputs["name"].Value) != `"1+"` ||
				strings.Contains(server.log(), "WARN") {
				t.Errorf("%s: got %+v\n%s", action, result, server.log())
			}
		}
	})
}

func TestStubsLeaveDependenciesTheirMeaning(t *testing.T) {
	forEachTerragrunt(t, func(t *testing.T, version string) {
		files, upstream := chain(2)
		files["common/deep/it.hcl"] = `locals { source = "../../module" }
dependency "it" { config_path = "../0" }
dependency "off" {
  config_path  = "../nowhere"
  enabled      = false
  mock_outputs = { name = "default" }
}`
		files["live/1/terragrunt.hcl"] = `include "it" {
  path           = "../../common/deep/it.hcl"
  expose         = true
  merge_strategy = "deep"
}
terraform { source = include.it.locals.source }
dependency "slashed" {
  config_path = format(
    "%s/", "${get_repo_root()}/live/0", # a comment
  )
}
inputs = { before = "${dependency.it.outputs.name} ${dependency.slashed.outputs.name} ${dependency.off.outputs.name}" }`
		result, _ := newRig(t).run(grain.Run{Action: grain.Deploy, Spec: allUnits(version, "1"), Upstream: upstream}, files)
		if string(result.Outputs["name"].Value) != `"0 0 default+"` {
			t.Errorf("got %+v", result)
		}
	})
}

func TestHeavy_AUnitMayReadItsDependencysInputs(t *testing.T) {
	t.Parallel()
	files, upstream := chain(2)
	files["live/0/terragrunt.hcl"] += `inputs = { before = "given" }`
	files["live/1/terragrunt.hcl"] = strings.Replace(files["live/1/terragrunt.hcl"], "outputs.name", "inputs.before", 1)
	result, _ := newRig(t).run(grain.Run{Action: grain.Deploy, Spec: allUnits(oldestTerragrunt, "1"), Upstream: upstream}, files)
	if string(result.Outputs["name"].Value) != `"given+"` {
		t.Errorf("got %+v", result)
	}
}

// BenchmarkChain times the finding of a chain's units, and the deploy and destroy of its last one.
func BenchmarkChain(b *testing.B) {
	for _, version := range []string{oldestTerragrunt, "0.85.1", "1.0.6"} {
		for _, length := range []int{10, 40} {
			files, upstream := chain(length)
			for _, order := range []grain.Run{
				{Action: grain.Discover, Spec: allUnits(version, "")},
				{Action: grain.Deploy, Spec: allUnits(version, fmt.Sprint(length-1)), Upstream: upstream},
				{Action: grain.Destroy, Spec: allUnits(version, fmt.Sprint(length-1)), Upstream: upstream},
			} {
				b.Run(fmt.Sprintf("%s/%s/%d", version, order.Action, length), func(b *testing.B) {
					before := childrenCPU(b)
					for b.Loop() {
						if result, _ := newRig(b).run(order, files); result.Outcome != grain.Succeeded {
							b.Fatalf("got %+v", result)
						}
					}
					b.ReportMetric((childrenCPU(b)-before).Seconds()/float64(b.N), "tool-cpu-s/op")
				})
			}
		}
	}
}

// childrenCPU varies far less with the machine's load than the time on the clock does.
func childrenCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

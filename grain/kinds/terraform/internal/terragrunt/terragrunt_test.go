package terragrunt

import (
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
)

// treeOf writes files, by their paths, below a new root.
func treeOf(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o444)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestLocateTellsTheUnitFromItsDependencies(t *testing.T) {
	t.Parallel()
	root := treeOf(t, map[string]string{
		"app/terragrunt.hcl": "", "app/nested/terragrunt.hcl": "", "db/terragrunt.hcl.json": "{}",
		"copy/terragrunt.hcl": "", "copy/.terragrunt-module-manifest": "",
	})
	unit := Unit{Root: root, Dir: filepath.Join(root, "app"), Environ: func() process.Environ { return nil }}
	for dir, want := range map[string]string{
		"app":                                 "app",
		"app/.terragrunt-cache/a/b/db":        "app",
		"app/nested/.terragrunt-cache/a/b":    "app/nested",
		"db":                                  "db",
		"db/.terragrunt-cache/3056339997":     "db",
		"copy":                                "",
		"elsewhere/.terragrunt-cache/1234567": "",
	} {
		call := &standin.Call{Request: standin.Request{Dir: filepath.Join(root, dir), Environ: process.Environ{"TG_TF_PATH": "stand-in"}}}
		got, err := unit.Locate(call)
		if (err != nil) != (want == "") || err == nil && got != filepath.Join(root, want) || len(call.Environ) > 0 {
			t.Errorf("%s: got %q, %v, with %v; want %q", dir, got, err, call.Environ, want)
		}
	}
}

func TestCopyIsTheRootOfTheModulesSource(t *testing.T) {
	t.Parallel()
	unit := Unit{Dir: "/run/app"}
	for dir, want := range map[string]string{
		"/run/app":                                   "",
		"/run/app/.terragrunt-cache/a/b":             "/run/app/.terragrunt-cache/a/b",
		"/run/app/.terragrunt-cache/a/b/modules/app": "/run/app/.terragrunt-cache/a/b",
	} {
		if got := unit.Copy(dir); got != want {
			t.Errorf("%s: got %q, want %q", dir, got, want)
		}
	}
}

func TestNeedsComeFromTheUnitOverItsIncludes(t *testing.T) {
	t.Parallel()
	root := treeOf(t, map[string]string{
		"root.hcl": `terraform_version_constraint = ">= 1.0"
			terragrunt_version_constraint = ">= 0.50"
			terraform { source = "${get_parent_terragrunt_dir()}/modules//app" }`,
		"live/app/terragrunt.hcl": `include "root" { path = find_in_parent_folders("root.hcl") }
			terraform_version_constraint = "~> 1.9"`,
		"live/computed/terragrunt.hcl": `include { path = find_in_parent_folders("missing.hcl") }
			terraform { source = local.source }
			terraform_version_constraint = 1`,
		"live/unmerged/terragrunt.hcl": `include {
				path           = find_in_parent_folders("root.hcl")
				merge_strategy = "no_merge"
			}`,
		"live/broken/terragrunt.hcl": "terraform {",
	})
	needs := ReadNeeds(root, filepath.Join(root, "live/app"))
	if !slices.Equal(needs.Terraform, []string{"~> 1.9"}) || !slices.Equal(needs.Terragrunt, []string{">= 0.50"}) ||
		needs.Module != filepath.Join(root, "modules/app") {
		t.Errorf("got %+v", needs)
	}
	for _, unit := range []string{"live/computed", "live/unmerged", "live/broken", "live/missing"} {
		dir := filepath.Join(root, unit)
		if needs := ReadNeeds(root, dir); needs.Module != dir || needs.Terraform != nil {
			t.Errorf("%s: got %+v", unit, needs)
		}
	}
}

func TestExplainKeepsTheCause(t *testing.T) {
	t.Parallel()
	for log, want := range map[string]string{
		"":                     "exit status 1",
		"panic: no error line": "panic: no error line",
		"10:00:00.000 INFO   Downloading\n\x1b[0;90m10:00:00.001\x1b[0m \x1b[0;31mERROR \x1b[0m error occurred:\n\n" +
			"* /run/source/app/terragrunt.hcl:1: Unknown variable\n\n10:00:00.002 INFO   TIP (debugging-docs): visit\n" +
			"10:00:00.003 ERROR  Unable to determine underlying exit code, so Terragrunt will exit with error code 1": "app/terragrunt.hcl:1: Unknown variable",
		"ERROR  Failed to execute \"check\" in ./.terragrunt-cache/a/b\nno": "Failed to execute \"check\"\nno",
	} {
		if got := explain(log, errors.New("exit status 1"), "/run/source"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := explain("ERROR  The installed version of Terragrunt (0.0.0) is not compatible", nil, "/run"); !strings.Contains(got, "tg-version") {
		t.Errorf("no hint in %q", got)
	}
}

func TestOnlyOrdinaryUnitsArePlain(t *testing.T) {
	t.Parallel()
	const (
		source  = "terraform { source = \"../module\" }\n"
		include = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }\n"
		hook    = "terraform {\nbefore_hook \"x\" {}\n}\n"
	)
	for name, test := range map[string]struct {
		unit, root, variable string
		// beside names a file of the unit's that has the text of root in its place.
		beside string
		plain  bool
	}{
		"in place":                {plain: true},
		"a local module":          {unit: source + include, root: `inputs = merge({ a = get_env("A", "") })`, plain: true},
		"a remote module":         {unit: `terraform { source = "git::https://git.test/m.git" }`, plain: true},
		"a module from locals":    {unit: `terraform { source = local.module }`, plain: true},
		"a module outside":        {unit: `terraform { source = "/" }`, plain: true},
		"a remote state":          {unit: include, root: "remote_state {}", plain: true},
		"a remote state, set":     {unit: "remote_state = {}", plain: true},
		"a dependency":            {unit: `dependency "db" {}`, plain: true},
		"a command":               {unit: include, root: `locals { a = run_cmd("date") }`, plain: true},
		"another file":            {unit: `locals { a = read_terragrunt_config("a.hcl") }`, plain: true},
		"a hook":                  {unit: hook},
		"an included hook":        {unit: include, root: hook},
		"extra arguments":         {unit: "terraform {\nextra_arguments \"x\" {}\n}"},
		"protection":              {unit: "prevent_destroy = true"},
		"a role":                  {unit: include, root: `iam_role = "x"`},
		"an exclusion":            {unit: "exclude {}"},
		"an unknown block":        {unit: "novelty {}"},
		"an include from locals":  {unit: `include "x" { path = local.x }`},
		"an include that is gone": {unit: `include "x" { path = "gone.hcl" }`},
		"any file asks":           {root: "locals { a = get_terraform_command () }"},
		"an odd include asks":     {unit: `include "x" { path = "x.tg" }`, beside: "x.tg", root: "locals { a = get_terraform_command() }"},
		"a twin in JSON":          {beside: "terragrunt.hcl.json"},
		"an automatic include":    {beside: "terragrunt.autoinclude.hcl"},
		"values":                  {beside: "terragrunt.values.hcl", plain: true},
		"a setting in a variable": {variable: "TG_IAM_ASSUME_ROLE"},
	} {
		root := treeOf(t, map[string]string{"unit/terragrunt.hcl": test.unit, path.Join("unit", cmp.Or(test.beside, "../root.hcl")): test.root, "module/main.tf": ""})
		unit := Unit{Root: root, Dir: filepath.Join(root, "unit"), Environ: func() process.Environ { return process.Environ{test.variable: "x"} }}
		if plain := unit.isPlain(unit.readConfig()); plain != test.plain {
			t.Errorf("%s: plain is %t", name, plain)
		}
	}
}

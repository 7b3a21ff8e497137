package terragrunt

import (
	"errors"
	"os"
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

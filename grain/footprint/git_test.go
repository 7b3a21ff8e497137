package footprint

import (
	"testing"

	"github.com/torq-env/torq/grain/gittest"
)

const gitLayout = `
-- plain/terragrunt.hcl --
terraform { source = "git::https://git.example.test/m.git//a?ref=v1" }
inputs = { tool = "git", note = "kept in git", at = "git@git.example.test:a.git" }
-- plain/unused.sh --
git rev-parse HEAD
-- top/terragrunt.hcl --
locals {
  top  = run_cmd("--terragrunt-quiet", "git", "rev-parse", "--show-toplevel")
  also = run_cmd("sh", "../scripts/top.sh")
}
-- direct/terragrunt.hcl --
inputs = { v = run_cmd("--terragrunt-quiet", "git", "rev-parse", "HEAD") }
-- both/terragrunt.hcl --
inputs = { v = run_cmd("sh", "-c", "cd $(git rev-parse --show-toplevel) && git describe") }
-- tagged/root.hcl --
locals { v = run_cmd("/usr/bin/git", "describe") }
-- tagged/unit/terragrunt.hcl --
include "root" { path = find_in_parent_folders("root.hcl") }
-- scripted/terragrunt.hcl --
inputs = { v = run_cmd("${get_repo_root()}/scripts/outer.sh") }
-- hooked/terragrunt.hcl --
terraform {
  after_hook "note" {
    commands = ["apply"]
    execute  = ["git", "log", "-1"]
  }
}
-- external/main.tf --
data "external" "v" { program = ["python3", "${path.module}/version.py"] }
-- external/version.py --
subprocess.check_output(["git", "describe"])
-- provisioned/main.tf --
resource "terraform_data" "it" {
  provisioner "local-exec" { command = "echo $(git branch --show-current)" }
}
-- provider/main.tf --
data "git_repository" "it" { directory = path.module }
-- head/main.tf --
output "v" { value = file("${path.module}/../.git/HEAD") }
-- scripts/outer.sh --
. scripts/inner.sh
-- scripts/inner.sh --
v=$(git rev-parse --short HEAD)
-- scripts/top.sh --
# git tells the root.
top="$(git rev-parse --show-toplevel)"
git clone https://git.example.test/tools.git
zip -r out.zip src -x .git
`

func TestWhatGitTellsCountsOnlyForAGrainThatAsks(t *testing.T) {
	repo := gittest.New(t)
	write(t, repo.Dir, gitLayout)
	repo.Commit(nil)
	before := treeOf(t, repo.Dir)
	if again := treeOf(t, repo.Dir); again.Unit("direct").Digest != before.Unit("direct").Digest {
		t.Error("the same facts have another digest")
	}
	for _, change := range [][]string{{"commit", "--allow-empty", "-m", "Nothing"}, {"tag", "v1"}, {"switch", "-c", "next"}, {"remote", "add", "origin", "../a"}} {
		repo.Git(change...)
		after := treeOf(t, repo.Dir)
		for _, test := range []struct {
			of      func(*Tree, string) Footprint
			asksGit map[string]bool
		}{
			{ofUnit, map[string]bool{"plain": false, "top": false, "direct": true, "both": true, "tagged/unit": true, "scripted": true, "hooked": true}},
			{ofModule, map[string]bool{"external": true, "provisioned": true, "provider": true, "head": true}},
			{(*Tree).Units, map[string]bool{"tagged": true}},
			{ofPath, map[string]bool{"scripts/outer.sh": true, "scripts/top.sh": false}},
		} {
			for name, want := range test.asksGit {
				if got := test.of(after, name).Digest != test.of(before, name).Digest; got != want {
					t.Errorf("after git %s, %s has changed: %t", change[0], name, got)
				}
			}
		}
		before = after
	}
}

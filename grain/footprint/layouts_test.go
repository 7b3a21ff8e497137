package footprint

// The layouts are txtar archives, of files as package filetest writes them.

const terraformLayout = `
-- README.md --
-- blueprints/app.yaml --
-- app/main.tf --
module "net"      { source = "../modules/net" }
module "registry" { source = "terraform-aws-modules/vpc/aws" }
module "git"      { source = "git::https://example.com/modules.git//unused?ref=v1" }
variable "size"   { description = "see ../README.md" }
locals {
  shared = "${path.module}/../common"
  policy = templatefile("${local.shared}/policy.tftpl", {})
}
-- app/versions.tf --
-> ../common/versions.tf
-- app/examples/one/main.tf --
module "other" { source = "../../../modules/unused" }
-- common/versions.tf --
locals { owner = file("${path.module}/../common/owner.txt") }
-- common/owner.txt --
-- common/policy.tftpl --
-- common/region.txt --
-- common/unused.txt --
-- modules/net/main.tf --
module "tags" { source = "../tags" }
locals { region = file("../common/region.txt") }
-- modules/tags/main.tf.json --
{"locals": {"team": "${file(\"${path.module}/../../teams/a.txt\")}"}, "module": {"leaf": {"source": "../leaf"}}}
-- modules/leaf/main.tf --
-- modules/unused/main.tf --
-- teams/a.txt --
-- teams/b.txt --
-- by-variable/main.tf --
locals { team = file("${path.module}/../teams/${var.team}.txt") }
-- by-format/main.tf --
locals { team = file(format("%s/../teams/%s.txt", abspath(path.root), var.team)) }
-- by-choice/main.tf --
locals { text = file(var.a ? join("/", [dirname(path.module), "teams/a.txt"]) : "../common/owner.txt") }
-- by-set/main.tf --
locals { teams = [for f in fileset(path.module, "../teams/*.txt") : f] }
-- anything/main.tf --
locals { key = file(var.path) }
-- broken/main.tf --
module "a" {
-- lambda/main.tf --
data "archive_file" "code" { source_dir = "${path.module}/../src" }
resource "terraform_data" "build" {
  provisioner "local-exec" { command = "cd ${var.dir} && sh ${path.module}/../scripts/build.sh --fast" }
}
-- src/handler.py --
-- scripts/build.sh --
#!/bin/sh
# see ../README.md
. ../scripts/lib.sh
-- scripts/lib.sh --
echo "$1/$2" > /dev/null
-- hooks/alone.sh --
#!/bin/sh
test "$(jq '.resource_changes | length' "$1")" -lt 5
-- hooks/siblings.sh --
#!/bin/bash
here="$(cd "$(dirname "$0")" && pwd)"
source "$here/../scripts/lib.sh"
-- linked --
-> modules/leaf
-- ring/a/main.tf --
module "b" { source = "../b" }
locals {
  a = "${local.b}/x"
  b = "${local.a}/y"
}
-- ring/b/main.tf --
module "a" { source = "../a" }
`

// liveLayout is in the style of Gruntwork's reference repositories.
const liveLayout = `
-- README.md --
-- blueprints/app.yaml --
-- root.hcl --
locals {
  account = read_terragrunt_config(find_in_parent_folders("account.hcl"))
  extra   = try(read_terragrunt_config(find_in_parent_folders("extra.hcl")), {})
  tags    = yamldecode(file("${get_parent_terragrunt_dir()}/tags.yaml"))
}
generate "note" {
  path      = "note.txt"
  if_exists = "overwrite"
  contents  = "${local.account.locals.name} ${path_relative_to_include()}"
}
terraform {
  extra_arguments "variables" {
    commands           = get_terraform_commands_that_need_vars()
    optional_var_files = ["${get_repo_root()}/vars/${local.account.locals.name}.tfvars", "${get_terragrunt_dir()}/../env.tfvars"]
  }
}
inputs = merge(local.account.locals, local.tags)
-- tags.yaml --
team: a
-- vars/prod.tfvars --
-- vars/stage.tfvars --
-- _envcommon/app.hcl --
locals { base = "${dirname(find_in_parent_folders("root.hcl"))}/modules" }
dependency "vpc" {
  config_path  = "${get_terragrunt_dir()}/../vpc"
  skip_outputs = true
  mock_outputs = { id = "a", cidr = "b" }
}
inputs = { id = dependency.vpc.outputs.id }
-- prod/account.hcl --
locals { name = "prod" }
-- prod/env.tfvars --
-- prod/vpc/terragrunt.hcl --
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "../../modules//vpc" }
-- prod/vpc/peering/terragrunt.hcl --
terraform { source = "git::https://example.com/modules.git//peering?ref=${get_env("REF", "v1")}" }
dependency "vpc" { config_path = ".." }
dependency "app" { config_path = "../../app" }
dependencies { paths = ["../../../stage/vpc"] }
inputs = dependency.vpc.outputs
-- prod/app/terragrunt.hcl --
include "root" { path = find_in_parent_folders("root.hcl") }
include "common" {
  path   = "${get_repo_root()}/_envcommon/app.hcl"
  expose = true
}
terraform {
  source = "${include.common.locals.base}//app"
  before_hook "check" {
    commands = ["plan"]
    execute  = ["sh", "${get_repo_root()}/scripts/check.sh"]
  }
}
inputs = {
  cidr = dependency.vpc.outputs["cidr"]
  page = file("${get_path_to_repo_root()}/pages/index.html")
}
-- stage/account.hcl --
locals { name = "stage" }
-- stage/vpc/terragrunt.hcl.json --
{"include": {"root": {"path": "${find_in_parent_folders(\"root.hcl\")}"}}, "terraform": {"source": "../../modules/vpc"}}
-- twin/terragrunt.hcl --
terraform { source = "../modules/app" }
-- twin/terragrunt.hcl.json --
{"terraform": {"source": "../modules/vpc"}}
-- modules/vpc/main.tf --
-- modules/app/main.tf --
module "tags" { source = "../tags" }
locals { motd = file("../common/motd.txt") }
-- modules/tags/main.tf --
-- modules/common/motd.txt --
-- pages/index.html --
-- pages/other.html --
-- scripts/check.sh --
true
-- scripts/other.sh --
-- settings/a.hcl --
locals { page = file("../pages/other.html") }
-- odd/by-setting/terragrunt.hcl --
locals { all = read_terragrunt_config("${get_repo_root()}/settings/${get_env("WHICH")}.hcl") }
dependency "db" { config_path = "../${get_env("DB")}" }
-- odd/by-module/terragrunt.hcl --
terraform { source = "${get_repo_root()}/modules//${get_env("WHICH")}" }
-- odd/lost/terragrunt.hcl --
include { path = get_env("ROOT") }
`

const stackLayout = `
-- root.hcl --
-- README.md --
-- dev/terragrunt.stack.hcl --
unit "vpc" {
  source = "${get_repo_root()}/units/vpc"
  path   = "vpc"
}
stack "site" {
  source = "../stacks/site"
  path   = "site"
  values = { module = "app" }
}
-- stacks/site/terragrunt.stack.hcl --
unit "app" {
  source = "${get_repo_root()}/units/app"
  path   = "app"
  values = { module = values.module, vpc = "../../../vpc" }
}
-- units/vpc/terragrunt.hcl --
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "${get_repo_root()}/modules//vpc" }
-- units/app/terragrunt.hcl --
terraform { source = "${get_repo_root()}/modules//${values.module}" }
dependency "vpc" { config_path = values.vpc }
inputs = { id = dependency.vpc.outputs.id }
-- units/unused/terragrunt.hcl --
-- modules/vpc/main.tf --
-- modules/app/main.tf --
-- modules/unused/main.tf --
-- remote/terragrunt.stack.hcl --
unit "db" {
  source = "git::https://example.com/units.git//db"
  path   = "db"
}
`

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

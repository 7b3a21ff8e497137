include "root" {
  path = find_in_parent_folders("root.hcl")
}

locals {
  env = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals
}

terraform {
  source = "../../../modules/folder"
}

inputs = {
  parent = trimsuffix(get_env("TMPDIR", "/tmp"), "/")
  name   = "${get_env("SITE_NAME")}-${local.env.stage}"
}

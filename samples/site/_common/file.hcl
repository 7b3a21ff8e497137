# What every unit that writes a file has in common.
terraform {
  source = "${get_parent_terragrunt_dir()}/../../modules/file"
}

dependency "folder" {
  config_path = "${dirname(find_in_parent_folders("env.hcl"))}/folder"

  # For `terragrunt run --all plan`. torq never uses a mock: it plans this unit once the folder is there.
  mock_outputs = { path = "/nowhere" }
}

inputs = {
  folder = dependency.folder.outputs.path
}

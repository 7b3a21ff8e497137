include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../modules/file"
}

dependency "folder" {
  config_path = "../folder"
}

inputs = {
  folder   = dependency.folder.outputs.path
  name     = "index.html"
  template = file("index.html.tftpl")
}

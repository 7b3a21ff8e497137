include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../modules/queue"
}

dependency "bucket" {
  config_path = "../bucket"
}

inputs = {
  bucket = { name = dependency.bucket.outputs.name, arn = dependency.bucket.outputs.arn }
}

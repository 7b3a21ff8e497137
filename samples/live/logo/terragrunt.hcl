include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../modules/file"
}

inputs = {
  name     = "logo.svg"
  template = file("logo.svg.tftpl")
}

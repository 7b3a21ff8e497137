include "root" {
  path = find_in_parent_folders("root.hcl")
}

terraform {
  source = "../../modules/file"
}

inputs = {
  name     = "style.css"
  template = file("style.css.tftpl")
}

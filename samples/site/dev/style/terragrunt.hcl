include "root" {
  path = find_in_parent_folders("root.hcl")
}

include "file" {
  path = "${dirname(find_in_parent_folders("root.hcl"))}/_common/file.hcl"
}

inputs = {
  name     = "style.css"
  template = "body { font-family: sans-serif; margin: 4em } h1 { color: teal }"
}

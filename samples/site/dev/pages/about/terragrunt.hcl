include "root" {
  path = find_in_parent_folders("root.hcl")
}

include "file" {
  path = "${dirname(find_in_parent_folders("root.hcl"))}/_common/file.hcl"
}

dependency "style" {
  config_path = "../../style"
}

inputs = {
  name     = "about.html"
  template = <<-HTML
    <!doctype html>
    <link rel="stylesheet" href="${dependency.style.outputs.name}">
    <h1>About</h1>
    <p>Environment $${environment}. <a href="index.html">Home</a></p>
  HTML
}

# One grain runs a whole Terragrunt "live" tree, site/dev, in the order of its dependency blocks.
#
#   folder ─── style ─┬─ pages/home
#                     └─ pages/about
spec_version: 2
description: A small site on disk, from a tree of Terragrunt units
metadata:
  display-name: Tree of units
  icon: icons/site.svg
  self-service: true
  blueprint-labels: [sample, units]

outputs:
  home:
    kind: link
    value: file://<< .grains.site.outputs.["pages/home"].path >>
  folder:
    value: << .grains.site.outputs.folder.path >>

grains:
  site:
    kind: terragrunt
    tf-version: 1.15.5
    tg-version: 1.0.6
    spec:
      source: {path: site/dev}
      modules: all
      env-vars:
        - SITE_NAME: torq-site-<< .envId >>
      # An input goes to each unit whose module declares it.
      inputs:
        - values: {environment: << .environmentName >>}

spec_version: 2
grains:
  a: {kind: terraform, depends-on: a, spec: {source: {path: .}}}

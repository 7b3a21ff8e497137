spec_version: 2
grains:
  the first of three long names: &any {kind: terraform, spec: {source: {path: .}}}
  the second of three long names: *any
  the third of three long names: *any
  last:
    <<: *any
    depends-on: the first of three long names, the second of three long names, the third of three long names

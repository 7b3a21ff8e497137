spec_version: 2
grains:
  end: &any {kind: terraform, spec: {source: {path: .}}}
  'say "hi" <b> #1; `x`': *any
  direction TB: *any
  __café_2-a__: *any
  '%% a --> b': {<<: *any, depends-on: end}

spec_version: 2
inputs:
  name: {default: thing}
  auto: {default: true}
outputs:
  name: {value: << .grains.thing.outputs.name >>}
grains:
  thing:
    kind: terraform
    tf-version: 1.15.5
    spec:
      source: {path: modules/thing}
      auto-approve: << .inputs.auto >>
      inputs: [name: << .inputs.name >>]

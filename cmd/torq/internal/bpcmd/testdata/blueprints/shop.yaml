spec_version: 2
inputs:
  cache: {type: bool, default: true}
grains:
  web:
    kind: terragrunt
    depends-on: network
    matrix: {zone: [a, b], tier: [front]}
    spec:
      source: {path: live/web}
      auto-approve: false
      inputs: [host: << .grains.database.outputs.host >>]
  network:
    kind: terraform
    spec: {source: {path: modules/network}, auto-approve: true}
  database:
    kind: blueprint
    depends-on: network
    approvals: [{message: It costs money}]
    spec: {source: {path: blueprints/database.yaml}}
  cache:
    kind: opentofu
    depends-on: network
    when: << .inputs.cache >>
    spec: {source: {path: modules/cache}, auto-approve: << .inputs.cache >>}

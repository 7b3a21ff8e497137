spec_version: 2-preview
description: A queue and its reader, in the spellings that Torque has retired
inputs:
  Runner Name:
    type: execution-host
  token:
    display-style: masked
  size:
    default: small
    allowed_values: [small, large]
  note:
outputs:
  address:
    value: 'amqp://{{grains.queue.outputs.host}}'
    kind: link
grains:
  queue:
    kind: terraform
    tf-version: 1.5.7
    spec:
      source:
        path: github.com/example/modules.git//queue
      host:
        name: '{{ .inputs.["Runner Name"] }}'
      inputs:
        - name: 'queue-{{ sandboxid | downcase }}'
        - size : '{{ inputs.size }}'
      outputs:
        - host
  reader:
    kind: blueprint
    depends-on: queue
    spec:
      source:
        path: blueprints\reader
      inputs:
        - queue: '{{ .grains.queue.outputs.host }}'
        - token: '{{ .inputs.token }}'

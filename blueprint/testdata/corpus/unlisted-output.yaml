spec_version: 2
outputs:
  port: {value: '{{ .grains.queue.outputs.port }}'}
grains:
  queue:
    kind: terraform
    spec:
      source: {path: queue}
      outputs: [host]

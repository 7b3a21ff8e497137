spec_version: 2
grains:
  queue:
    kind: terraform
    spec:
      source: {path: queue}
      inputs:
        - size: '{{ .inputs.size }}'

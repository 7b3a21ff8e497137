spec_version: 2
metadata:
  display-name: A chart and a check
  self-service: true
inputs:
  agent: {type: agent}
  replicas: {default: 2}
grains:
  chart:
    kind: helm
    spec:
      source: {store: charts, path: web}
      agent:
        name: '{{ .inputs.agent }}'
        service-account: deployer
      commands: [dep up web]
      inputs:
        - web.replicas: '{{ .inputs.replicas }}'
  check:
    kind: shell
    depends-on: chart
    spec:
      activities:
        deploy:
          commands:
            - name: probe
              command: export status=up
              outputs: [status]
outputs:
  status:
    value: '{{ .grains.check.activities.deploy.commands.probe.outputs.status }}'

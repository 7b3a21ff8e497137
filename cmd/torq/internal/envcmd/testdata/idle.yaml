spec_version: 2
grains:
  idle: {kind: shell, spec: {activities: {deploy: {commands: ['true']}}}}

version: "2"

run:
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nilerr
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # Every reply passes through decode, which closes it.
      - {path: ^api/client/, linters: [bodyclose]}
      # Every editor has the signature of its table.
      - {path: ^web/internal/settings/, linters: [unparam], text: "^new.* is always nil"}
  settings:
    # The arrows between torq's packages. Tests may reach further, to wire real parts together.
    depguard:
      rules:
        blueprint:
          list-mode: lax
          files: ["${base-path}/blueprint/**", "!$test"]
          allow: [github.com/torq-env/torq/blueprint]
          deny: &others
            - pkg: github.com/torq-env/torq/
              desc: see the table of packages in docs/architecture.md
        leaves:
          list-mode: lax
          files:
            - ${base-path}/grain/*.go
            - ${base-path}/grain/egress/**
            - ${base-path}/grain/mask/**
            - ${base-path}/grain/sandbox/**
            - ${base-path}/grain/tool/**
            - ${base-path}/api/sse/**
            - ${base-path}/api/wire/**
            - ${base-path}/samples/**
            - "!$test"
          deny: *others
        source:
          list-mode: lax
          files: ["${base-path}/grain/source/*.go", "!$test"]
          allow: [github.com/torq-env/torq/grain/egress]
          deny: *others
        runner:
          list-mode: lax
          files: ["${base-path}/grain/runner/**", "!$test"]
          allow:
            - github.com/torq-env/torq/grain$
            - github.com/torq-env/torq/grain/mask
            - github.com/torq-env/torq/grain/protocol
            - github.com/torq-env/torq/grain/runner
            - github.com/torq-env/torq/grain/sandbox
            - github.com/torq-env/torq/grain/source$
            - github.com/torq-env/torq/grain/tool
          deny: *others
        agent:
          list-mode: lax
          files: ["${base-path}/grain/agent/**", "!$test"]
          allow:
            - github.com/torq-env/torq/grain$
            - github.com/torq-env/torq/grain/protocol
            - github.com/torq-env/torq/grain/runner
            - github.com/torq-env/torq/grain/sandbox
          deny: *others
        lifecycle:
          list-mode: lax
          files: ["${base-path}/engine/lifecycle/**", "!$test"]
          allow:
            - github.com/torq-env/torq/grain$
          deny: *others
        store:
          list-mode: lax
          files: ["${base-path}/store/**", "!$test"]
          allow:
            - github.com/torq-env/torq/engine/lifecycle
            - github.com/torq-env/torq/grain$
            - github.com/torq-env/torq/store
          deny: *others
        engine:
          list-mode: lax
          files: ["${base-path}/engine/*.go", "${base-path}/engine/internal/**", "!$test"]
          allow:
            - github.com/torq-env/torq/blueprint
            - github.com/torq-env/torq/engine
            - github.com/torq-env/torq/grain$
            - github.com/torq-env/torq/grain/egress
            - github.com/torq-env/torq/grain/mask
            - github.com/torq-env/torq/grain/source$
            - github.com/torq-env/torq/store$
          deny: *others
        api:
          list-mode: lax
          files: ["${base-path}/api/*.go", "${base-path}/api/internal/**", "!$test"]
          allow:
            - github.com/torq-env/torq/api/internal
            - github.com/torq-env/torq/api/torque
            - github.com/torq-env/torq/api/wire
            - github.com/torq-env/torq/blueprint$
            - github.com/torq-env/torq/engine$
            - github.com/torq-env/torq/grain$
            - github.com/torq-env/torq/api/sse
          deny: *others
        torque:
          list-mode: lax
          files: ["${base-path}/api/torque/**", "!$test"]
          allow:
            - github.com/torq-env/torq/api/internal/jsonlist
            - github.com/torq-env/torq/blueprint$
            - github.com/torq-env/torq/engine$
            - github.com/torq-env/torq/grain$
          deny: *others
        web:
          list-mode: lax
          files: ["${base-path}/web/**", "!${base-path}/web/internal/webtest/**", "!$test"]
          allow:
            - github.com/torq-env/torq/blueprint$
            - github.com/torq-env/torq/engine$
            - github.com/torq-env/torq/grain$
            - github.com/torq-env/torq/api/sse
            - github.com/torq-env/torq/samples
            - github.com/torq-env/torq/web/internal
          deny: *others
        client:
          list-mode: lax
          files: ["${base-path}/api/client/**", "!$test"]
          allow:
            - github.com/torq-env/torq/api/client
            - github.com/torq-env/torq/api/wire
          deny: *others

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

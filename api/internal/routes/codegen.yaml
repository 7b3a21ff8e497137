package: routes
output: routes.gen.go
generate: {echo-server: true}
additional-imports:
  - {alias: ., package: github.com/torq-env/torq/api/wire}
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [CA, PID, TF, TG]
  prefer-skip-optional-pointer: true

package: wire
output: wire.gen.go
generate: {models: true}
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [PID, TF, TG]
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true

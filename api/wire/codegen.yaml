package: wire
output: wire.gen.go
generate: {models: true}
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [CA, PID, TF, TG]
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
  # The aliases of request bodies are in api/client/internal/raw, so that they are no part of the Go API.
  # An empty template needs an action, and a newline to tell it from a path.
  user-templates: {request-bodies.tmpl: "{{``}}\n"}

package: raw
output: raw.gen.go
generate: {client: true, models: true}
additional-imports:
  - {alias: ., package: github.com/torq-env/torq/api/wire}
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [CA, PID, TF, TG]
  prefer-skip-optional-pointer: true
  # Of the models, only the aliases of request bodies are made here; the rest are api/wire's. api/client decodes replies itself.
  user-templates:
    client-with-responses.tmpl: "{{``}}\n"
    constants.tmpl: "{{``}}\n"
    param-types.tmpl: "{{``}}\n"
    typedef.tmpl: "{{``}}\n"

# A matrix, a shell grain that reads all of its instances, and a nested blueprint under a condition.
spec_version: 2
description: A note for each greeting, and an index of them
metadata:
  display-name: Matrix and nesting
  icon: icons/composed.svg
  self-service: true
  blueprint-labels: [sample, matrix]

inputs:
  greetings:
    style: multi-select
    allowed-values: [Hello, Bonjour, Hola, Ciao]
    default: [Hello, Bonjour, Hola]
  with_page:
    description: Whether to build the web page of hello.yaml too
    type: bool
    default: false

outputs:
  notes:
    value: << .grains.note.outputs.path >>
  index:
    value: << .grains.index.outputs.file >>
  page:
    value: << .grains.hello.outputs.page >>

grains:
  folder:
    kind: terraform
    spec:
      source: {path: modules/folder}
      inputs:
        - name: torq-composed-<< .envId >>

  note:
    kind: terraform
    matrix:
      greeting: << .inputs.greetings >>
    max-parallel: 2
    spec:
      source: {path: modules/file}
      inputs:
        - folder: << .grains.folder.outputs.path >>
        - name: << .matrix.greeting | lower >>.txt
        - template: << .matrix.greeting >> from torq
        - values: {}
      outputs: [path]

  index:
    kind: shell
    spec:
      activities:
        deploy:
          commands:
            - name: write
              command: |
                file=<< .grains.folder.outputs.path >>/index.txt
                printf '%s\n' << range .grains.note.outputs.path >><< . >> << end >> > "$file"
              outputs: [file]
        destroy:
          commands:
            - rm -f "$file"

  hello:
    kind: blueprint
    when: << .inputs.with_page >>
    spec:
      source: {path: blueprints/hello.yaml}
      inputs:
        - greeting: << join ", " .inputs.greetings >>
      outputs: [page]

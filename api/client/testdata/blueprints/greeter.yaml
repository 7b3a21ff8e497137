spec_version: 2
inputs:
  name: {default: world}
outputs:
  greeting: {value: << .grains.greet.outputs.text >>}
grains:
  greet:
    kind: shell
    spec:
      activities:
        deploy:
          commands:
            - name: compose
              command: text="Hello, << .inputs.name >>"
              outputs: [text]

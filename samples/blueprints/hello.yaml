# Builds a small web page on this machine's disk, from four Terragrunt grains. It needs no cloud
# account and no provider.
#
#             ┌─ style ─┐
#   folder ───┤         ├─── page
#             └─ logo ──┘
spec_version: 2
description: A web page on disk, built by four Terragrunt grains
metadata:
  display-name: Hello, web page
  icon: icons/hello.svg
  self-service: true
  blueprint-labels: [sample, start-here]
instructions:
  text: |
    This builds a small web page on the disk of the machine that runs it, and needs no cloud account.

    1. `folder` makes a place for the files.
    2. `style` and `logo` then run side by side, in the colour that you choose.
    3. `page` puts them together. To see it, copy the output **page** into the address bar of a browser on that machine.

    When the environment ends, the files are removed.

duration: {default: 2h, max: 1w}

inputs:
  greeting:
    description: The page's headline
    default: Hello from torq
  colour:
    description: The page's accent colour
    default: teal
    allowed-values: [teal, indigo, tomato, goldenrod]

outputs:
  page:
    kind: link
    value: file://<< .grains.page.outputs.path >>
  folder:
    value: << .grains.folder.outputs.path >>

grains:
  folder:
    kind: terragrunt
    tf-version: 1.15.5
    tg-version: 1.0.6
    spec:
      source: {path: live/folder}
      inputs:
        - name: torq-hello-<< .envId >>
      outputs: [path]

  # A reference to another grain is a dependency, so style and logo wait for folder, and then run side by side.
  style:
    kind: terragrunt
    tf-version: 1.15.5
    tg-version: 1.0.6
    spec:
      source: {path: live/style}
      inputs:
        - folder: << .grains.folder.outputs.path >>
        - values: {colour: << .inputs.colour >>}
      outputs: [name]

  logo:
    kind: terragrunt
    tf-version: 1.15.5
    tg-version: 1.0.6
    spec:
      source: {path: live/logo}
      inputs:
        - folder: << .grains.folder.outputs.path >>
        - values: {colour: << .inputs.colour >>}
      outputs: [name]

  # This unit finds the folder by a Terragrunt `dependency` block, which torq answers from that grain's outputs.
  page:
    kind: terragrunt
    tf-version: 1.15.5
    tg-version: 1.0.6
    depends-on: folder
    spec:
      source: {path: live/page}
      inputs:
        - values:
            greeting: << .inputs.greeting >>
            environment: << .environmentName >>
            stylesheet: << .grains.style.outputs.name >>
            logo: << .grains.logo.outputs.name >>
      outputs: [path]

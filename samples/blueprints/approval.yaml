# A plan that waits for approval, a hook that checks it first, and a sensitive input.
spec_version: 2
description: A note on disk that is written only once its plan is approved
metadata:
  display-name: Plan approval
  icon: icons/approval.svg
  self-service: true
  blueprint-labels: [sample, approval]

inputs:
  passphrase:
    description: Masked wherever torq shows it
    sensitive: true
    default: correct horse battery staple

outputs:
  note:
    value: << .grains.note.outputs.path >>

grains:
  folder:
    kind: terraform
    spec:
      source: {path: modules/folder}
      inputs:
        - name: torq-approval-<< .envId >>
      outputs: [path]

  note:
    kind: terraform
    spec:
      source: {path: modules/file}
      auto-approve: false
      inputs:
        - folder: << .grains.folder.outputs.path >>
        - name: note.txt
        - template: The passphrase is ${passphrase}.
        - values: {passphrase: << .inputs.passphrase >>}
      outputs: [path]
      scripts:
        post-tf-plan:
          source: {path: scripts/refuse-deletions.sh}

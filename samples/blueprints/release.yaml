# Shows an update, and a rollback when that fails. It writes one file on this machine's disk.
#
#   torq env start samples/blueprints/release.yaml -n site
#   torq env update site -i version=2          # runs release and check, and leaves folder alone
#   torq env update site -i version=broken     # fails its check, and goes back to version 2 by itself
#   torq env rollback site --to 1
spec_version: 2
description: A release that is rolled back if its check fails
metadata:
  display-name: Update and rollback
  icon: icons/release.svg
  self-service: true
  blueprint-labels: [sample, update]

inputs:
  version:
    description: What to release. The check fails for "broken"
    default: 1

outputs:
  file:
    value: << .grains.release.outputs.path >>

grains:
  folder:
    kind: terraform
    tf-version: 1.15.5
    spec:
      source: {path: modules/folder}
      inputs:
        - name: torq-release-<< .envId >>

  release:
    kind: terraform
    tf-version: 1.15.5
    spec:
      source: {path: modules/file}
      inputs:
        - folder: << .grains.folder.outputs.path >>
        - name: version.txt
        - template: version ${version}
        - values: {version: << .inputs.version >>}

  check:
    kind: shell
    on-failure: {retry: 1, backoff: 1s, then: rollback}
    spec:
      activities:
        deploy:
          commands:
            - grep -F << .inputs.version >> << .grains.release.outputs.path >>
            - if [ << .inputs.version >> = broken ]; then echo 'the release does not answer' >&2; exit 1; fi

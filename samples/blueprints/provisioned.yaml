# Provisioners in stages, over SSH: upload, set up, configure, notify, clean up.
# A folder stands in for the machine that a real module would make, so point it at this machine's own sshd:
#   torq env start samples/blueprints/provisioned.yaml -i user=$USER
spec_version: 2
description: A site that is installed over SSH, after its place has been made

inputs:
  host: {default: localhost}
  port: {default: 22}
  user: {description: Whom to log in as}
  private-key:
    description: The text of an SSH key. Without one, your SSH agent is used
    sensitive: true
    default: ''
  parent: {description: Where the site's folder is made, default: /tmp}
  title: {default: It's alive}

outputs:
  site:
    value: << .grains.server.outputs.path >>/site

grains:
  server:
    kind: terraform
    spec:
      source: {path: modules/folder}
      inputs:
        - parent: << .inputs.parent >>
        - name: torq-provisioned-<< .envId >>
      outputs: [path]
      connection:
        host: << .inputs.host >>
        port: << .inputs.port >>
        user: << .inputs.user >>
        private-key: << .inputs.private-key >>
        timeout: 30s
      provisioners:
        # Upload.
        - type: file
          source: app/
          destination: << .self.outputs.path >>/stage
        # Set up.
        - type: remote-exec
          retry: 2
          inline:
            - cd << .self.outputs.path >>
            - stage/setup.sh .
        # Configure.
        - type: file
          content: |
            title = << .inputs.title | quote >>
          destination: << .self.outputs.path >>/site/site.conf
        # Notify.
        - type: local-exec
          command: echo << .inputs.title >> is ready on << .inputs.host >>
          on-failure: continue
        # Clean up.
        - type: remote-exec
          inline: rm -r << .self.outputs.path >>/stage
        # The module removes its folder only if that is empty.
        - type: remote-exec
          when: destroy
          inline: rm -rf << .self.outputs.path >>/site << .self.outputs.path >>/stage

# The .deb. Its variables and dist/tree come from ./build.
name: torq
version: ${VERSION}
arch: ${ARCH}
section: admin
maintainer: The torq authors
homepage: https://github.com/torq-env/torq
license: Apache-2.0
description: |-
  Environments from blueprints, torn down when they expire
  torq runs Terragrunt units and Terraform or OpenTofu modules as a graph.
  One binary is the command line, the server and the agent.
depends:
  - libc6 (>= ${GLIBC})
  - ca-certificates
  - git
  - passwd
contents:
  - {src: dist/tree/bin/torq, dst: /usr/bin/torq}
  - {src: dist/tree/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: dist/tree/share/doc/torq/*, dst: /usr/share/doc/torq/}
  - {src: dist/tree/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: dist/tree/share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/}
  - {src: dist/tree/share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: .packaging/systemd/*.service, dst: /usr/lib/systemd/system/, file_info: {mode: 0o644}}
  # These come to hold tokens and keys. systemd reads them as root, so no run can.
  - {src: .packaging/systemd/*.env, dst: /etc/torq/, type: config, file_info: {mode: 0o600}}
scripts:
  postinstall: .packaging/debian/postinst
  preremove: .packaging/debian/prerm
  postremove: .packaging/debian/postrm

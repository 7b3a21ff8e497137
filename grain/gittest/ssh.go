package gittest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/hosttest"
)

const gitOnly = `DisableForwarding yes
PermitTTY no
ForceCommand '%s' shell -c "$SSH_ORIGINAL_COMMAND"`

// ServeSSH starts an sshd that lets the user git in by one key. The host has an ECDSA and an
// Ed25519 key, and the Remote's KnownHosts holds only the second.
func ServeSSH(t testing.TB) *Server {
	t.Helper()
	git, err := exec.LookPath("git")
	must(t, err)
	sshd := hosttest.ServeSSH(t, "git", fmt.Sprintf(gitOnly, git))
	return &Server{root: gitmirror.Remote{
		URL:        "ssh://git@" + sshd.Address.String(),
		SSHKey:     sshd.UserKey.Private,
		KnownHosts: knownhosts.Line([]string{sshd.Address.String()}, sshd.HostKey.Signer.PublicKey()),
	}}
}

// PathWithSSH returns a PATH that has an ssh client, which the machine itself may lack.
func PathWithSSH(t testing.TB) string {
	t.Helper()
	return os.Getenv("PATH") + string(filepath.ListSeparator) + hosttest.OpenSSH(t)
}

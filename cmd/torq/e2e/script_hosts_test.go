package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/torq-env/torq/grain/hosttest"
)

func init() {
	define("ssh-server", sshServerCommand)
	scriptCommands["winrm-server"] = winrmServerCommand
}

// sshServerCommand runs OpenSSH at 127.0.0.1:$SSH_PORT with the key $SSH_HOST_KEY.
// $SSH_USER, whose home is $SSH_HOME, logs in with $SSH_KEY, which is also the file ssh_key. The client is in $SSH_BIN.
func sshServerCommand(ts *testscript.TestScript, _ []string) {
	const user = "deploy"
	sshd := hosttest.ServeSSH(scriptT{ts}, user, hosttest.SFTP)
	ts.Setenv("SSH_PORT", strconv.Itoa(sshd.Address.Port))
	ts.Setenv("SSH_USER", user)
	ts.Setenv("SSH_BIN", hosttest.OpenSSH(scriptT{ts}))
	ts.Setenv("SSH_HOME", sshd.Home)
	ts.Setenv("SSH_HOST_KEY", strings.TrimSpace(sshd.HostKey.Public))
	ts.Setenv("SSH_KEY", sshd.UserKey.Private)
	ts.Check(os.WriteFile(ts.MkAbs("ssh_key"), []byte(sshd.UserKey.Private), 0o600))
}

// winrmServerCommand is `winrm-server [https]`. It serves WinRM at 127.0.0.1:$WINRM_PORT, with the
// certificate $WINRM_CACERT. $WINRM_USER, whose home is $WINRM_HOME, logs in with $WINRM_PASSWORD.
func winrmServerCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && (len(args) == 0 || len(args) == 1 && args[0] == "https"), "winrm-server [https]")
	server := hosttest.ServeWinRM(scriptT{ts}, len(args) == 1)
	ts.Setenv("WINRM_PORT", strconv.Itoa(server.Address.Port))
	ts.Setenv("WINRM_USER", hosttest.WinRMUser)
	ts.Setenv("WINRM_PASSWORD", hosttest.WinRMPassword)
	ts.Setenv("WINRM_HOME", server.Home)
	ts.Setenv("WINRM_CACERT", server.CACert)
}

// scriptT ties a server to a script.
type scriptT struct{ *testscript.TestScript }

func (s scriptT) Helper()           {}
func (s scriptT) Failed() bool      { return false }
func (s scriptT) Fatal(args ...any) { s.Fatalf("%s", fmt.Sprint(args...)) }
func (s scriptT) Cleanup(f func())  { s.Defer(f) }

func (s scriptT) TempDir() string {
	dir, err := os.MkdirTemp(s.Getenv("TMPDIR"), "host")
	s.Check(err)
	return dir
}

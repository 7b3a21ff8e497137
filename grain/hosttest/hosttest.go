// Package hosttest gives tests hosts on loopback: OpenSSH's sshd, a WinRM server in front of a real
// PowerShell, and a relay that breaks the way to either. Programs come through micromamba.
//
// It is for torq's own tests, and is exported only because those of several packages share it.
package hosttest

import (
	"path/filepath"

	"github.com/torq-env/torq/grain/tool/tooltest"
)

// T is the part of testing.TB that a server needs.
type T interface {
	Helper()
	Fatal(args ...any)
	Logf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// OpenSSH returns the folder of OpenSSH's programs.
func OpenSSH(t T) string {
	t.Helper()
	prefix, err := tooltest.Conda("openssh", "openssh", "nss_wrapper")
	must(t, err)
	return filepath.Join(prefix, "bin")
}

// PowerShell returns the path of pwsh.
func PowerShell(t T) string {
	t.Helper()
	prefix, err := tooltest.Conda("powershell", "powershell")
	must(t, err)
	return filepath.Join(prefix, "powershell", "pwsh")
}

// PowerShellEnviron keeps pwsh off the network, and its files in home.
func PowerShellEnviron(home string) []string {
	return []string{
		"HOME=" + home, "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off",
		"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "DOTNET_EnableDiagnostics=0", "TERM=dumb", "LANG=C.UTF-8",
	}
}

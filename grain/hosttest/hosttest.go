// Package hosttest gives tests hosts on loopback: OpenSSH's sshd, a WinRM server in front of a real
// PowerShell, and a relay that breaks the way to either. Programs come through micromamba.
//
// It is for torq's own tests, and is exported only because those of several packages share it.
package hosttest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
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

// Read before any test can move HOME.
var (
	startEnviron        = os.Environ()
	userCache, cacheErr = os.UserCacheDir()
)

var (
	installOpenSSH    = sync.OnceValues(func() (string, error) { return install("openssh", "nss_wrapper") })
	installPowerShell = sync.OnceValues(func() (string, error) { return install("powershell") })
)

// OpenSSH returns the folder of OpenSSH's programs.
func OpenSSH(t T) string {
	t.Helper()
	prefix, err := installOpenSSH()
	must(t, err)
	return filepath.Join(prefix, "bin")
}

// PowerShell returns the path of pwsh.
func PowerShell(t T) string {
	t.Helper()
	prefix, err := installPowerShell()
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

// install works in place under a lock, since a conda prefix cannot be moved.
func install(packages ...string) (string, error) {
	prefix := filepath.Join(userCache, "torq-test", packages[0])
	if err := errors.Join(cacheErr, os.MkdirAll(filepath.Dir(prefix), 0o755)); err != nil {
		return "", err
	}
	lock := flock.New(prefix + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	done := filepath.Join(prefix, "installed")
	if _, err := os.Stat(done); err == nil {
		return prefix, nil
	}
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	install := exec.Command("micromamba", append([]string{"create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge",
		"--prefix", prefix}, packages...)...)
	install.Env = startEnviron
	if out, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("install %s with micromamba: %w\n%s", packages[0], err, out)
	}
	return prefix, os.WriteFile(done, nil, 0o644)
}

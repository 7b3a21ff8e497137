package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The helper and the keeper start for each run, so they do not wait for torq's other packages to initialise.
func init() {
	if len(os.Args) < 3 || os.Args[0] != helperName && os.Args[0] != keeperName {
		return
	}
	// Landlock and capabilities are a thread's own, and pass to what that thread starts or becomes.
	runtime.LockOSThread()
	var err error
	if os.Args[0] == keeperName {
		err = keep(os.Args[1], os.Args[2] == "true")
	} else {
		err = enter(os.Args[1], os.Args[2:])
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[0], err)
		syscall.Exit(125)
	}
	syscall.Exit(0)
}

// enter returns only if it fails.
func enter(text string, args []string) error {
	var e entry
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		return err
	}
	if e.Means.Mounts {
		if err := mapOwnUser(e.UID, e.GID); err != nil {
			return err
		} else if err := coverFiles(e.layout, e.Scratch); err != nil {
			return err
		}
	}
	if err := dropPrivileges(); err != nil {
		return fmt.Errorf("drop privileges: %w", err)
	}
	if !e.Means.Mounts {
		if err := allowTheRest(e.layout, e.Means.Landlock); err != nil {
			return fmt.Errorf("restrict files: %w", err)
		}
	}
	if e.OwnSignals && e.Means.StopsSignals() {
		if err := boundSignals(e.Means.Mounts); err != nil {
			return err
		}
	}
	// Only now, or the working folder would be one from under the mounts.
	if err := os.Chdir(e.Dir); err != nil {
		return err
	}
	environ := os.Environ()
	for i, pair := range environ {
		environ[i] = strings.TrimPrefix(pair, envPrefix)
	}
	return fmt.Errorf("start %s: %w", e.Path, syscall.Exec(e.Path, args, environ))
}

// rootKeeps is what root needs to install packages and own files. None of it undoes a mount or reads another process.
const rootKeeps = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID | 1<<unix.CAP_KILL |
	1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_NET_RAW | 1<<unix.CAP_SYS_CHROOT |
	1<<unix.CAP_AUDIT_WRITE | 1<<unix.CAP_SETFCAP

// dropPrivileges is for good: with no_new_privs, not even root gets a capability back by starting a program.
func dropPrivileges() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var had, kept [2]unix.CapUserData
	if err := unix.Capget(&header, &had[0]); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		kept[0].Permitted, kept[0].Effective = had[0].Permitted&rootKeeps, had[0].Effective&rootKeeps
	}
	return cmp.Or(unix.Capset(&header, &kept[0]), forbidNewPrivileges())
}

func forbidNewPrivileges() error { return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) }

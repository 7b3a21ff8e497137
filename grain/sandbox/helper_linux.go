package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The helper and the keeper start for every run, so they run from init, before torq's other packages initialise.
func init() {
	if len(os.Args) < 3 || os.Args[0] != helperName && os.Args[0] != keeperName {
		return
	}
	// Landlock rules and capabilities belong to a thread, and are inherited by what that thread forks or execs.
	runtime.LockOSThread()
	var err error
	if os.Args[0] == keeperName {
		err = runKeeper(os.Args[1], os.Args[2] == "true")
	} else {
		err = runHelper(os.Args[1], os.Args[2:])
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[0], err)
		syscall.Exit(125)
	}
	syscall.Exit(0)
}

// runHelper confines this process and execs the real program. It returns only if it fails.
func runHelper(text string, args []string) error {
	var e helperConfig
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		return err
	}
	if e.Means.Mounts {
		if err := mapOwnUser(e.UID, e.GID); err != nil {
			return err
		} else if err := mountLayout(e.layout, e.Scratch); err != nil {
			return err
		}
	}
	if err := dropPrivileges(); err != nil {
		return fmt.Errorf("drop privileges: %w", err)
	}
	if !e.Means.Mounts {
		if err := restrictFiles(e.layout, e.Means.Landlock); err != nil {
			return fmt.Errorf("restrict files: %w", err)
		}
	}
	if e.OwnSignals && e.Means.StopsSignals() {
		if err := scopeSignals(e.Means.Mounts); err != nil {
			return err
		}
	}
	// Change directory last, or the working folder would be one that the mounts have covered.
	if err := os.Chdir(e.Dir); err != nil {
		return err
	}
	environ := os.Environ()
	for i, pair := range environ {
		environ[i] = strings.TrimPrefix(pair, envPrefix)
	}
	return fmt.Errorf("start %s: %w", e.Path, syscall.Exec(e.Path, args, environ))
}

// rootCapabilities is what root needs to install packages and own files. None of it undoes a mount or reads another process.
const rootCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID | 1<<unix.CAP_KILL |
	1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_NET_RAW | 1<<unix.CAP_SYS_CHROOT |
	1<<unix.CAP_AUDIT_WRITE | 1<<unix.CAP_SETFCAP

// dropPrivileges is permanent: with no_new_privs, not even root regains a capability through exec.
func dropPrivileges() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var had, kept [2]unix.CapUserData
	if err := unix.Capget(&header, &had[0]); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		kept[0].Permitted, kept[0].Effective = had[0].Permitted&rootCapabilities, had[0].Effective&rootCapabilities
	}
	if err := unix.Capset(&header, &kept[0]); err != nil {
		return err
	}
	return forbidNewPrivileges()
}

func forbidNewPrivileges() error { return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) }

// withNamespaces makes the helper start in its own user and mount namespaces, if wanted.
func withNamespaces(attr *syscall.SysProcAttr, wanted bool) *syscall.SysProcAttr {
	if !wanted {
		return attr
	} else if attr == nil {
		attr = &syscall.SysProcAttr{}
	}
	attr.Cloneflags |= unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	if os.Geteuid() == 0 {
		setgroups, _ := os.ReadFile("/proc/self/setgroups")
		attr.UidMappings, attr.GidMappings = identityMap("uid_map"), identityMap("gid_map")
		attr.GidMappingsEnableSetgroups = string(setgroups) == "allow\n"
		return attr
	}
	// The helper writes its own id maps. An agent hides its /proc entry, and so cannot write to that of a child that
	// has not yet called exec.
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	return attr
}

// identityMap maps each id that this process knows to itself, so that root still sees who owns what.
func identityMap(file string) (ranges []syscall.SysProcIDMap) {
	text, _ := os.ReadFile("/proc/self/" + file)
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ranges
}

// mapOwnUser maps the helper's ids to those that it had outside, unless its parent has written the maps.
func mapOwnUser(uid, gid int) error {
	if len(identityMap("uid_map")) > 0 {
		return nil
	}
	for _, write := range [][2]string{{"setgroups", "deny"}, {"uid_map", fmt.Sprint(uid, uid, 1)}, {"gid_map", fmt.Sprint(gid, gid, 1)}} {
		if err := os.WriteFile("/proc/self/"+write[0], []byte(write[1]), 0); err != nil {
			return err
		}
	}
	return nil
}

package sandbox

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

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

package sandbox

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// withNamespaces has the helper start in user and mount namespaces of its own, if it is to.
func withNamespaces(attr *syscall.SysProcAttr, wanted bool) *syscall.SysProcAttr {
	if !wanted {
		return attr
	} else if attr == nil {
		attr = &syscall.SysProcAttr{}
	}
	attr.Cloneflags |= unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	if os.Geteuid() == 0 {
		setgroups, _ := os.ReadFile("/proc/self/setgroups")
		attr.UidMappings, attr.GidMappings, attr.GidMappingsEnableSetgroups = everyID("uid_map"), everyID("gid_map"), string(setgroups) == "allow\n"
		return attr
	}
	// The helper maps itself: an agent hides its own /proc entry, and so cannot write to that of a child which is still its copy.
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	return attr
}

// everyID maps each id that this process knows to itself, so that root still sees who owns what.
func everyID(file string) (ranges []syscall.SysProcIDMap) {
	text, _ := os.ReadFile("/proc/self/" + file)
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ranges
}

// mapOwnUser gives the helper the ids that it had outside, unless its parent has.
func mapOwnUser(uid, gid int) error {
	if len(everyID("uid_map")) > 0 {
		return nil
	}
	for _, write := range [][2]string{{"setgroups", "deny"}, {"uid_map", fmt.Sprint(uid, uid, 1)}, {"gid_map", fmt.Sprint(gid, gid, 1)}} {
		if err := os.WriteFile("/proc/self/"+write[0], []byte(write[1]), 0); err != nil {
			return err
		}
	}
	return nil
}

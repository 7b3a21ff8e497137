package providerhost

import (
	"net"

	"golang.org/x/sys/unix"
)

func isInGroup(conn *net.UnixConn, group int) (member bool) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		// A caller in another namespace has the id 0.
		if caller, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil && caller.Pid != 0 {
			found, err := unix.Getpgid(int(caller.Pid))
			member = err == nil && found == group
		}
	})
	return member
}

package store

import (
	"errors"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// setTCPUserTimeout drops the connection if the host vanishes during a query. Keepalives probe only idle connections,
// and Linux would retransmit for 15 minutes.
func setTCPUserTimeout(network, _ string, conn syscall.RawConn) (err error) {
	if !strings.HasPrefix(network, "tcp") {
		return nil
	}
	failed := conn.Control(func(socket uintptr) {
		err = unix.SetsockoptInt(int(socket), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(defaultIdleTimeout.Milliseconds()))
	})
	return errors.Join(failed, err)
}

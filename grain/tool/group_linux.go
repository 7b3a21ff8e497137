package tool

import "syscall"

// ownGroup starts a child in its own process group. It is killed if this process dies, since the lock on the
// staging folder is then released.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

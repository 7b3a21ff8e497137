package tool

import "syscall"

// ownGroup starts a child in its own process group. It dies with this process, whose lock on the
// staging folder is gone then.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

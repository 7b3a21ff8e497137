package process

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// OwnGroup starts a child in its own process group, to be sent orphaned if this process dies.
func OwnGroup(orphaned syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: orphaned}
}

// OutliveParent undoes a parent's wish that this process die with it. Call it on the main thread.
func OutliveParent() { _ = unix.Prctl(unix.PR_SET_PDEATHSIG, 0, 0, 0, 0) }

// HideMemory keeps the user's other processes from this one's memory and open files.
func HideMemory() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

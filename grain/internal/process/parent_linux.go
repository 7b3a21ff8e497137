package process

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// UTF8Locale is one that every machine has.
const UTF8Locale = "C.UTF-8"

// OwnGroup starts a child in its own process group. The child gets the signal orphaned if this process dies.
func OwnGroup(orphaned syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: orphaned}
}

// OutliveParent clears the signal that this process would get at its parent's death. Call it on the main thread.
func OutliveParent() { _ = unix.Prctl(unix.PR_SET_PDEATHSIG, 0, 0, 0, 0) }

// HideMemory keeps the user's other processes from this one's memory and open files.
func HideMemory() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

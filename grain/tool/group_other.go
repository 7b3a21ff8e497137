//go:build !linux

package tool

import "syscall"

// ownGroup starts a child in its own process group. Only Linux can have it die with this process.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

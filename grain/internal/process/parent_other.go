//go:build !linux

package process

import "syscall"

// OwnGroup starts a child in its own process group. Only Linux can signal it when this process dies.
func OwnGroup(syscall.Signal) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// OutliveParent has nothing to undo here.
func OutliveParent() {}

// HideMemory does nothing here.
func HideMemory() error { return nil }

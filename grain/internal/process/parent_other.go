//go:build !linux

package process

import "syscall"

// UTF8Locale is one that every machine has.
const UTF8Locale = "en_US.UTF-8"

// OwnGroup starts a child in its own process group. Only Linux can signal it when this process dies.
func OwnGroup(syscall.Signal) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func OutliveParent() {}

func HideMemory() error { return nil }

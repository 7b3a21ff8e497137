//go:build !linux

package sandbox

import (
	"os"
	"syscall"
)

const errNotLinux = Unsupported("only Linux can confine a run")

func landlockVersion() (int, error) { return 0, errNotLinux }

func withNamespaces(attr *syscall.SysProcAttr, _ bool) *syscall.SysProcAttr { return attr }

func startThroughKeeper(string, launch, *os.File, *os.File) error { return errNotLinux }

//go:build !linux

package store

import "syscall"

// setTCPUserTimeout does nothing, since only Linux has that option.
func setTCPUserTimeout(string, string, syscall.RawConn) error { return nil }

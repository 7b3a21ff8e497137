//go:build !linux

package store

import "syscall"

// boundUnacknowledged leaves it to the system when to give up on a query that nobody acknowledges.
func boundUnacknowledged(string, string, syscall.RawConn) error { return nil }

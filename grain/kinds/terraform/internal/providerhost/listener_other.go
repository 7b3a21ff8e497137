//go:build !linux

package providerhost

import "net"

// isInGroup trusts the socket's private folder, since runs are not confined here.
func isInGroup(*net.UnixConn, int) bool { return true }

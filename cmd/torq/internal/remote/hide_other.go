//go:build !linux

package remote

import "os"

// hideEnvironment keeps the token from children.
func hideEnvironment() error { return os.Unsetenv("TORQ_TOKEN") }

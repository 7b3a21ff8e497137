package remote

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// hideEnvironment keeps the token from children, which could otherwise read their parent's in /proc.
func hideEnvironment() error {
	return errors.Join(os.Unsetenv("TORQ_TOKEN"), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}

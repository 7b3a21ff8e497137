package grain

import (
	"slices"
	"strings"
	"syscall"
)

// IsDiskFull reports whether err says that a disk or quota is full. It goes by the text, since most
// such errors come from a tool.
func IsDiskFull(err error) bool {
	return err != nil && slices.ContainsFunc([]syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}, func(cause syscall.Errno) bool {
		return strings.Contains(strings.ToLower(err.Error()), cause.Error())
	})
}

// DiskFullAdvice tells the user what to do about an agent's full disk.
const DiskFullAdvice = "the agent's disk seems to be full: make room in its TORQ_HOME, TORQ_TOOLS_DIR and TMPDIR, and retry"

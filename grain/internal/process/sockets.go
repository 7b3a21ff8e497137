package process

import "os"

// maxTempDir leaves room in the 104 bytes that a socket's path may have.
const maxTempDir = 64

// SocketDir makes a private folder whose path is short enough for sockets.
func SocketDir() (string, error) {
	temp := os.TempDir()
	if len(temp) > maxTempDir {
		temp = "/tmp"
	}
	return os.MkdirTemp(temp, "torq-")
}

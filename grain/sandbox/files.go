package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// RemoveAll removes a folder that a run has written to, whatever it did to the modes in there.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = os.Chmod(dir, 0o700)
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700)
			}
			return nil
		})
	}
	return os.RemoveAll(dir)
}

// ErrForeign marks what is not a regular file of the run's own.
var ErrForeign = errors.New("not a file in the run's folder")

// OpenFile opens a regular file in a run's folder from an unconfined process. It follows no link out of root, and does
// not block on a FIFO.
func OpenFile(root *os.Root, name string, flag int) (*os.File, error) {
	file, err := root.OpenFile(name, flag|syscall.O_NONBLOCK, 0o600)
	if _, fromKernel := errors.AsType[syscall.Errno](err); err != nil && !fromKernel {
		// The error for a path that leaves the root is not exported.
		return nil, fmt.Errorf("%w: %w", ErrForeign, err)
	} else if err != nil {
		return nil, err
	} else if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%w: %s", ErrForeign, name), file.Close())
	}
	return file, nil
}

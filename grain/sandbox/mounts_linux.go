package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// mountLayout lays out the files in the helper's own mount namespace. It works in scratch, which a rule then hides.
func mountLayout(l layout, scratch string) error {
	if err := mountAt("", "/", "", unix.MS_REC|unix.MS_SLAVE); err != nil {
		return err
	}
	// Opened first, since a mount for one rule covers the paths of the rules below it.
	originals := map[string]string{}
	for _, r := range l.Rules {
		if held, err := openPath(r.Path); err == nil {
			originals[r.Path] = held
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// A file may have gone since the layout was made.
	l.Rules = slices.DeleteFunc(l.Rules, func(r rule) bool { return originals[r.Path] == "" })
	if err := mountAt("tmpfs", scratch, "tmpfs", 0); err != nil {
		return err
	}
	scratch, err := openPath(scratch)
	if err != nil {
		return err
	}
	blank := filepath.Join(scratch, "blank")
	if err := os.WriteFile(blank, nil, 0); err != nil {
		return err
	} else if err := pin(l.protected(), scratch, blank); err != nil {
		return err
	} else if err := ownSSHSettings(l, scratch); err != nil {
		return err
	}
	var covers []string
	for _, r := range l.Rules {
		info, err := os.Stat(originals[r.Path])
		if err == nil {
			err = makeMountPoint(r.Path, info.IsDir())
		}
		switch {
		case err != nil:
		case r.Access == hidden && info.IsDir():
			err, covers = mountAt("tmpfs", r.Path, "tmpfs", 0), append(covers, r.Path)
		case r.Access == hidden:
			err, covers = bind(blank, r.Path), append(covers, r.Path)
		case r.Access == readOnly:
			if err = bind(originals[r.Path], r.Path); err == nil {
				err = remountReadOnly(r.Path, unix.AT_RECURSIVE)
			}
		default:
			err = bind(originals[r.Path], r.Path)
		}
		if err != nil {
			return err
		}
	}
	for _, path := range covers {
		if err := remountReadOnly(path, 0); err != nil {
			return err
		}
	}
	return nil
}

// openPath returns a /proc/self/fd path to this very file or link, which works whatever is later mounted over it.
func openPath(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", fmt.Errorf("open %s: %w", path, err)
	}
	return fmt.Sprint("/proc/self/fd/", fd), nil
}

// pin keeps paths and their parents from being renamed, which would take them out of the next run's rules. The kernel
// refuses to rename anything that is a mount point anywhere. So pin mounts on them in a second view of the file system.
// The first view stays a single mount, within which files can still be moved.
func pin(paths []string, scratch, blank string) error {
	view, empty := filepath.Join(scratch, "view"), filepath.Join(scratch, "empty")
	if err := os.Mkdir(view, 0o700); err != nil {
		return err
	} else if err := os.Mkdir(empty, 0o700); err != nil {
		return err
	} else if err := bind("/", view); err != nil {
		return err
	}
	for _, path := range paths {
		for path != "/" {
			path = filepath.Dir(path)
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	// Deepest first, so the last mount covers the view itself.
	for _, path := range slices.Backward(slices.Compact(paths)) {
		info, err := os.Lstat(view + path)
		if os.IsNotExist(err) {
			// It lies below scratch.
			continue
		} else if err != nil {
			return err
		}
		cover := blank
		if info.IsDir() {
			cover = empty
		}
		if target, err := openPath(view + path); err != nil {
			return err
		} else if err := bind(cover, target); err != nil {
			return fmt.Errorf("pin %s: %w", path, err)
		}
	}
	return nil
}

// ownSSHSettings replaces the files that ssh's system-wide settings include with the user's own copies. In a user
// namespace root's files seem to be nobody's, and ssh refuses to start on such an include.
func ownSSHSettings(l layout, scratch string) error {
	included, _ := filepath.Glob("/etc/ssh/ssh_config.d/*")
	for i, path := range l.resolve(append(included, "/etc/crypto-policies/back-ends/openssh.config")) {
		if text, err := os.ReadFile(path); err == nil && os.Geteuid() != 0 {
			own := filepath.Join(scratch, fmt.Sprint("ssh-", i))
			if err := os.WriteFile(own, text, 0o444); err != nil {
				return err
			} else if err := bind(own, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// makeMountPoint is for a path inside a folder that was just covered.
func makeMountPoint(path string, isDir bool) error {
	if _, err := os.Lstat(path); !os.IsNotExist(err) {
		return err
	} else if isDir {
		return os.MkdirAll(path, 0o700)
	} else if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o600)
}

func bind(from, to string) error { return mountAt(from, to, "", unix.MS_BIND|unix.MS_REC) }

func mountAt(from, to, kind string, flags uintptr) error {
	options := ""
	if kind == "tmpfs" {
		options = "mode=700"
	}
	if err := unix.Mount(from, to, kind, flags, options); err != nil {
		return fmt.Errorf("mount on %s: %w", to, err)
	}
	return nil
}

func remountReadOnly(path string, flags uint) error {
	if err := unix.MountSetattr(unix.AT_FDCWD, path, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("make %s read-only: %w", path, err)
	}
	return nil
}

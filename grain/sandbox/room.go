package sandbox

import (
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

const (
	// maxDir leaves space for a room's name and, below that, for providers' sockets, whose paths are limited to 104
	// bytes.
	maxDir   = 53
	nameSize = 10
)

// fallbackDir takes the place of a Config.Dir whose path is too long.
func fallbackDir() string { return fmt.Sprint("/var/tmp/torq-", os.Geteuid()) }

func privateDir(dir string) (string, error) {
	if len(dir) > maxDir {
		dir = fallbackDir()
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("make the folder for runs' temporary files: %w", err)
	}
	info, err := os.Lstat(dir)
	if err == nil && dir == fallbackDir() && (info.Mode() != fs.ModeDir|0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid()) {
		err = fmt.Errorf("%s is not a private folder of this user's; remove it, or choose a shorter TORQ_HOME", dir)
	}
	return dir, err
}

// Room is where the processes of one run live: its folder, and one for temporary files. They may signal one another,
// and whatever earlier runs in a folder of that name have left running.
type Room struct {
	sandbox   *Sandbox
	dir, temp string
	layout    layout
	home      *secondHome
}

// Open prepares the room for an existing folder. The caller must Close it.
func (s *Sandbox) Open(dir string) (*Room, error) {
	sum := sha256.Sum256([]byte(dir))
	name := strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:nameSize])
	r := &Room{sandbox: s, dir: dir, temp: filepath.Join(s.config.Dir, name)}
	if err := os.MkdirAll(r.temp, 0o700); err != nil {
		return nil, err
	}
	r.layout = s.layout([]string{dir, r.temp})
	return r, nil
}

// Temp is the folder for temporary files.
func (r *Room) Temp() string { return r.temp }

// Environ returns the environment variables for a run in the room, with TMPDIR set to its own folder. If a process
// could create no file in the home folder, it also prepares a second home and points HOME there.
func (r *Room) Environ(environ []string) ([]string, error) {
	environ = slices.DeleteFunc(slices.Clone(environ), func(pair string) bool { return strings.HasPrefix(pair, "TMPDIR=") })
	environ = append(environ, "TMPDIR="+r.temp)
	home, err := filepath.EvalSymlinks(r.sandbox.config.Home)
	if err != nil || !filepath.IsAbs(home) || home == "/" {
		return environ, nil //nolint:nilerr // the user has none
	}
	second := &secondHome{layout: r.layout, mounts: r.sandbox.means.Mounts, real: home}
	if !second.isClosed(home) {
		return environ, nil
	}
	root, err := second.open()
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return environ, nil // the user can make no file there either
	} else if err != nil {
		return nil, fmt.Errorf("make the runs' home folder: %w", err)
	}
	// Resolve the layout again, now that the second home exists.
	r.home, r.layout = second, r.sandbox.layout([]string{r.dir, r.temp})
	// Sync errors are reported after the run.
	_, _ = root.Close(), r.syncHome(false)
	return second.redirect(environ, r.sandbox.config.Home), nil
}

// syncHome holds a file lock, since other rooms and other agents share the second home.
func (r *Room) syncHome(afterRun bool) error {
	lock := flock.New(filepath.Join(r.sandbox.config.Dir, "home.lock"))
	defer lock.Close()
	if err := lock.Lock(); err != nil {
		return err
	}
	root, err := r.home.open()
	if err != nil {
		return err
	}
	defer root.Close()
	return r.home.sync(root, ".", afterRun)
}

// Start starts a program in the room, in its own session, with its stdout joined to its stderr. It is not a child of
// this process, so only the closing of its files shows that it has ended.
func (r *Room) Start(path string, args, environ []string, stdin, stderr *os.File) error {
	s := r.sandbox
	l := s.launch(helperConfig{layout: r.layout}, "/", path, args, environ)
	return startThroughKeeper(r.keeper(), l, stdin, stderr)
}

// keeper is the path of the room's keeper's socket. Each mechanism of confinement needs its own keeper.
func (r *Room) keeper() string {
	if r.sandbox.means.Mounts {
		return r.temp + ".mounts"
	}
	return r.temp + ".landlock"
}

// Close removes the temporary files. What still runs in the room stays confined.
func (r *Room) Close() error {
	var err error
	if r.home != nil {
		err = r.syncHome(true)
	}
	return errors.Join(err, RemoveAll(r.temp))
}

package sandbox

import (
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

const (
	// maxDir leaves room for a room's name, and below that for a folder with providers' sockets, whose paths may have 104 bytes.
	maxDir   = 53
	nameSize = 10
)

// spareDir takes the place of a Config.Dir whose path is too long.
func spareDir() string { return fmt.Sprint("/var/tmp/torq-", os.Geteuid()) }

func privateDir(dir string) (string, error) {
	if len(dir) > maxDir {
		dir = spareDir()
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("make the folder for runs' temporary files: %w", err)
	}
	info, err := os.Lstat(dir)
	if err == nil && dir == spareDir() && (info.Mode() != fs.ModeDir|0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid()) {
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

// Open readies the room of a folder that exists. Close must follow.
func (s *Sandbox) Open(dir string) (*Room, error) {
	sum := sha256.Sum256([]byte(dir))
	r := &Room{sandbox: s, dir: dir, temp: filepath.Join(s.config.Dir, strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:nameSize]))}
	if err := os.MkdirAll(r.temp, 0o700); err != nil {
		return nil, err
	}
	r.layout = s.layout([]string{dir, r.temp})
	return r, nil
}

// Temp is the folder for temporary files.
func (r *Room) Temp() string { return r.temp }

// Furnish returns the variables for a run in the room, which name its own folder for temporary files. Where a
// process could make no file in the home folder, they name a second one.
func (r *Room) Furnish(environ []string) ([]string, error) {
	environ = append(without(environ, "TMPDIR"), "TMPDIR="+r.temp)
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
	// The layout must know of it.
	r.home, r.layout = second, r.sandbox.layout([]string{r.dir, r.temp})
	// What cannot be brought level now is told of after the run.
	_, _ = root.Close(), r.levelHome(false)
	return second.redirect(environ, r.sandbox.config.Home), nil
}

// levelHome has rooms take turns, those of other agents too.
func (r *Room) levelHome(afterRun bool) error {
	turn := flock.New(filepath.Join(r.sandbox.config.Dir, "home.lock"))
	defer turn.Close()
	if err := turn.Lock(); err != nil {
		return err
	}
	root, err := r.home.open()
	if err != nil {
		return err
	}
	defer root.Close()
	return r.home.level(root, ".", afterRun)
}

func without(environ []string, name string) (rest []string) {
	for _, pair := range environ {
		if !strings.HasPrefix(pair, name+"=") {
			rest = append(rest, pair)
		}
	}
	return rest
}

// Start starts a program in the room, in a session of its own, with its stdout joined to its stderr. It is not a
// child of this process, so only its files tell when it has ended.
func (r *Room) Start(path string, args, environ []string, stdin, stderr *os.File) error {
	s := r.sandbox
	l := s.launch(entry{layout: r.layout}, "/", path, args, environ)
	return startThroughKeeper(r.keeper(), l, stdin, stderr)
}

// keeper is the socket of the room's keeper, which can serve only the means that it was started for.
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
		err = r.levelHome(true)
	}
	return errors.Join(err, RemoveAll(r.temp))
}

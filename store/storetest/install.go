package storetest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"
)

const version = "18.6"

// Tests change their environment as they go.
var (
	userCache, cacheErr = os.UserCacheDir()
	startEnviron        = os.Environ()
)

// reachable replaces a folder that may be root's alone with one that nobody can enter.
func reachable(dir string) string {
	if os.Geteuid() == 0 {
		return "/tmp"
	}
	return dir
}

// install returns the folder of PostgreSQL's programs. It works in place under a lock, since a conda prefix cannot be moved.
func install() (string, error) {
	prefix := filepath.Join(reachable(userCache), "torq-test", "postgresql-"+version)
	if err := errors.Join(cacheErr, os.MkdirAll(filepath.Dir(prefix), 0o755)); err != nil {
		return "", err
	}
	lock := flock.New(prefix + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	programs, done := filepath.Join(prefix, "bin"), filepath.Join(prefix, "installed")
	if _, err := os.Stat(done); err == nil {
		return programs, nil
	} else if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	create := exec.Command("micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix", prefix, "postgresql=="+version)
	create.Env = startEnviron
	if out, err := create.CombinedOutput(); err != nil {
		return "", fmt.Errorf("install PostgreSQL with micromamba: %w\n%s", err, out)
	}
	return programs, os.WriteFile(done, nil, 0o644)
}

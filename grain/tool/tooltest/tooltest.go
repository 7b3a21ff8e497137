// Package tooltest gets the programs that torq's tests need, from conda-forge into a cache that is kept between runs.
//
// It also marks the heavy tests: those that take minutes, or need what a fresh machine may lack, such as Chromium or
// user namespaces. Their names start with TestHeavy. `make test` leaves them out, and `make test-all` runs them.
package tooltest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"
)

// These are read before any test can change HOME or PATH.
var (
	environ  = os.Environ()
	cacheDir = findCacheDir()
)

func findCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "torq-test")
}

// Cached returns the path of an entry in the tests' cache.
func Cached(name string) string { return filepath.Join(cacheDir, name) }

// ToolsDir is the tests' cache of Terraform, OpenTofu and Terragrunt, for tool.Open.
func ToolsDir() string { return Cached("tools") }

// Install has micromamba install packages into the folder prefix, unless it has done so before. The arguments are
// packages and micromamba's flags. It works in place under a lock, since a conda prefix cannot be moved.
func Install(prefix string, args ...string) error {
	if err := os.MkdirAll(filepath.Dir(prefix), 0o755); err != nil {
		return err
	}
	lock := flock.New(prefix + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	marker := filepath.Join(prefix, "installed")
	if _, err := os.Stat(marker); err == nil {
		return nil
	}
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	create := []string{"create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix", prefix}
	cmd := exec.Command("micromamba", slices.Concat(create, args)...)
	cmd.Env = environ
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return os.WriteFile(marker, nil, 0o644)
}

// Conda installs packages into the cache under a name, and returns their prefix.
func Conda(name string, args ...string) (string, error) {
	return Cached(name), Install(Cached(name), args...)
}

// IsHeavy reports whether t is a heavy test, or a subtest of one.
func IsHeavy(t testing.TB) bool { return strings.HasPrefix(t.Name(), "TestHeavy") }

// RequireHeavy fails a test that `make test` would run. Call it from a helper that only heavy tests may use.
func RequireHeavy(t testing.TB, needs string) {
	t.Helper()
	if strings.HasPrefix(t.Name(), "Test") && !IsHeavy(t) {
		t.Fatalf("this test needs %s, so its name must start with TestHeavy", needs)
	}
}

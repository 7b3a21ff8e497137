// Package providers shares downloaded providers between runs.
//
// Terraform's plugin cache is unsafe for two inits at once, and trusts a package that a crash left
// half unpacked. So one init at a time holds the cache's lock, and notes which packages were there
// before it. If it does not succeed, whatever it added is removed.
//
// A confined run cannot write to a cache. It links to the packages of a [Shelf], which its agent's [Stocker] fills.
package providers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/torq-env/torq/grain/runner/internal/process"
)

const (
	cacheVariable = "TF_PLUGIN_CACHE_DIR"
	// Without trustVariable, an init that has no lock file downloads over the package that others are running.
	trustVariable = "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE"
)

// cacheSetting finds a cache in a CLI configuration, in HCL or JSON, unless it is commented out.
var cacheSetting = regexp.MustCompile(`(?m)^[\s{]*"?plugin_cache_dir"?\s*[=:]`)

// Cache is the plugin cache of one CLI configuration.
type Cache struct {
	// home holds the lock, the journal and, unless the user has a cache of their own, the packages.
	home string
	// Environ makes an init use the cache.
	Environ process.Environ
}

// For chooses the cache under root for a run with these variables. Each CLI configuration has its
// own, so that a package from one mirror never answers for another's.
func For(root string, environ process.Environ) Cache {
	var config []byte
	for _, file := range []string{
		cmp.Or(environ["TF_CLI_CONFIG_FILE"], environ["TERRAFORM_CONFIG"]),
		filepath.Join(environ["HOME"], ".terraformrc"),
		filepath.Join(environ["HOME"], ".tofurc"),
	} {
		text, _ := os.ReadFile(file)
		config = append(append(config, text...), '\n')
	}
	theirs := environ[cacheVariable]
	key := sha256.Sum256([]byte(cmp.Or(theirs, string(config))))
	c := Cache{home: filepath.Join(root, fmt.Sprintf("%x", key[:8])), Environ: process.Environ{trustVariable: "1"}}
	if theirs != "" {
		c.Environ[cacheVariable] = theirs
	} else if !cacheSetting.Match(config) {
		c.Environ[cacheVariable] = c.packages()
	}
	return c
}

// Private returns the variables of an init that leaves the shared cache alone, and has dir in its place.
// An empty variable would not override a cache that the CLI configuration names.
func Private(dir string) (process.Environ, error) {
	return process.Environ{cacheVariable: dir}, os.MkdirAll(dir, 0o700)
}

// Unverifiable reports whether init failed because the module's lock file has no checksum for the
// cached package, as when it was made on another platform. An init with a private cache can check it.
func Unverifiable(err error) bool {
	return err != nil && mentions(err, "the provider cache at")
}

// mentions allows for Terraform's wrapping of lines.
func mentions(err error, words string) bool {
	return strings.Contains(strings.Join(strings.Fields(err.Error()), " "), words)
}

// Use runs install while no other init uses the cache.
func (c Cache) Use(ctx context.Context, install func() error) error {
	return c.locked(ctx, func() error {
		if err := errors.Join(c.rollBack(), c.begin()); err != nil {
			return fmt.Errorf("check the provider cache: %w", err)
		}
		if err := install(); err != nil {
			return err
		}
		return os.Remove(c.journal())
	})
}

func (c Cache) locked(ctx context.Context, change func() error) error {
	if err := os.MkdirAll(c.packages(), 0o755); err != nil {
		return fmt.Errorf("make the provider cache: %w", err)
	}
	lock := flock.New(filepath.Join(c.home, "lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("lock the provider cache: %w", err)
	}
	return change()
}

func (c Cache) packages() string { return filepath.Join(c.home, "packages") }
func (c Cache) journal() string  { return filepath.Join(c.home, "journal") }

// list returns the packages, each as host/namespace/name/version/platform.
func (c Cache) list() ([]string, error) { return fs.Glob(os.DirFS(c.packages()), "*/*/*/*/*") }

func (c Cache) begin() error {
	present, err := c.list()
	if err != nil {
		return err
	}
	// A torn journal would have good packages removed from under running grains.
	draft := c.journal() + ".draft"
	if err := os.WriteFile(draft, []byte(strings.Join(present, "\n")), 0o644); err != nil {
		return err
	}
	return os.Rename(draft, c.journal())
}

func (c Cache) rollBack() error {
	journal, err := os.ReadFile(c.journal())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	present, listErr := c.list()
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	sound := strings.Split(string(journal), "\n")
	for _, pkg := range present {
		if !slices.Contains(sound, pkg) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(c.packages(), pkg)))
		}
	}
	return err
}

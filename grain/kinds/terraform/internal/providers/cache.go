// Package providers shares downloaded providers between runs, with their checksums and schemas.
//
// Terraform's plugin cache is unsafe for two inits at once, and trusts a package that a crash left half unpacked. So no
// init sees the shared [Cache]. Each has a [PluginCache] of its own, and its downloads are moved over whole. A confined
// run cannot write to a cache, so it sends a [FetchRequest] to its agent's [Fetcher].
//
// Init is given a small stub in place of each cached package, so that Terraform does not hash the real one. Init still
// chooses the versions, and the lock file ends up with the real checksums.
package providers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/internal/worktree"
	"github.com/torq-env/torq/grain/tool"
)

const (
	cacheVariable = "TF_PLUGIN_CACHE_DIR"
	// Without trustVariable, an init that has no lock file ignores the cache.
	trustVariable = "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE"
	platform      = runtime.GOOS + "_" + runtime.GOARCH
	packagesName  = "packages"
)

// cacheSetting finds a cache in a CLI configuration, in HCL or JSON, unless it is commented out.
var cacheSetting = regexp.MustCompile(`(?m)^[\s{]*"?plugin_cache_dir"?\s*[=:]\s*"([^"]*)"`)

// Cache holds the packages of one CLI configuration. They appear whole, so reading it takes no lock.
type Cache struct {
	// home holds the lock and, unless the user has a cache of their own, the packages.
	home, userDir string
	// mirrors are local mirrors, whose providers the cache neither offers nor takes.
	mirrors []string
}

// UnconfinedCache chooses the cache under root for an init in dir that is not confined. Each CLI configuration has its
// own, so that a package from one mirror never answers for another's.
func UnconfinedCache(root, dir string, environ process.Environ) Cache {
	var config []byte
	for _, file := range []string{
		namedConfig(dir, environ),
		filepath.Join(environ["HOME"], ".terraformrc"),
		filepath.Join(environ["HOME"], ".tofurc"),
	} {
		text, _ := os.ReadFile(file)
		config = append(append(config, text...), '\n')
	}
	theirs := environ[cacheVariable]
	key := sha256.Sum256([]byte(cmp.Or(theirs, string(config))))
	if setting := cacheSetting.FindSubmatch(config); setting != nil && theirs == "" {
		theirs = os.Expand(string(setting[1]), func(name string) string { return environ[name] })
	}
	if !filepath.IsAbs(theirs) {
		// It would lie in the run's own folder.
		theirs = ""
	}
	return Cache{home: filepath.Join(root, fmt.Sprintf("%x", key[:8])), userDir: theirs}
}

// namedConfig is the CLI configuration that a variable names to an engine in dir, or "".
func namedConfig(dir string, environ process.Environ) string {
	name := cmp.Or(environ["TF_CLI_CONFIG_FILE"], environ["TERRAFORM_CONFIG"])
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// PrivateEnviron creates dir, and returns the variables that make it an init's plugin cache. An empty variable would
// not override a cache that the CLI configuration names.
func PrivateEnviron(dir string) (process.Environ, error) {
	return process.Environ{cacheVariable: dir}, os.MkdirAll(dir, 0o700)
}

// WithoutMirrored excludes the providers in init's implied local mirrors, since a run may have put them there.
func (c Cache) WithoutMirrored(dir string, environ process.Environ) Cache {
	data := cmp.Or(environ["XDG_DATA_HOME"], filepath.Join(environ["HOME"], ".local", "share"))
	for _, folder := range []string{
		filepath.Join(dir, "terraform.d"), filepath.Join(environ["HOME"], ".terraform.d"), filepath.Join(data, "terraform"), filepath.Join(data, "opentofu"),
	} {
		c.mirrors = append(c.mirrors, filepath.Join(folder, "plugins"))
	}
	return c
}

func (c Cache) isMirrored(source string) bool {
	return slices.ContainsFunc(c.mirrors, func(mirror string) bool { return isFolder(filepath.Join(mirror, source)) })
}

func (c Cache) packages() string { return cmp.Or(c.userDir, filepath.Join(c.home, packagesName)) }

// Missing returns the wanted providers that no package of the cache satisfies.
func (c Cache) Missing(wanted Wanted) Wanted {
	lacking := maps.Clone(wanted)
	maps.DeleteFunc(lacking, func(source string, _ []string) bool { return c.isMirrored(source) })
	for _, pkg := range Installed(c.packages()) {
		source, version := split(pkg)
		if fits, _ := tool.Satisfies(version, lacking[source]...); fits {
			delete(lacking, source)
		}
	}
	return lacking
}

// Lock waits until nobody else is filling the cache.
func (c Cache) Lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Join(c.home, packagesName), 0o755); err != nil {
		return nil, fmt.Errorf("make the provider cache: %w", err)
	}
	lock := flock.New(filepath.Join(c.home, "lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, errors.Join(fmt.Errorf("lock the provider cache: %w", err), lock.Close())
	}
	return func() { _ = lock.Close() }, nil
}

// Adopt moves a successful init's downloads from its private plugin cache to this one, and leaves links. It skips a
// package that cannot be moved, that another run has added first, or that is a link into runDir.
func (c Cache) Adopt(private, runDir string) (err error) {
	adopted := false
	for _, pkg := range Installed(private) {
		from, to := filepath.Join(private, pkg), filepath.Join(c.packages(), pkg)
		target, _ := os.Readlink(from)
		if source, _ := split(pkg); c.isMirrored(source) || isFolder(to) || strings.HasPrefix(target, runDir+string(filepath.Separator)) {
			continue
		}
		// It may be a link into a mirror that has gone.
		_, _ = syscall.Unlink(to), os.MkdirAll(filepath.Dir(to), 0o755)
		if move(from, to) == nil {
			adopted, err = true, errors.Join(err, worktree.Link(to, from))
		}
	}
	if adopted {
		c.evict(maxCacheBytes)
	}
	return err
}

// move moves a folder, or a link to one, so that it appears atomically even on another file system.
func move(from, to string) error {
	if err := os.Rename(from, to); !errors.Is(err, syscall.EXDEV) {
		return err
	} else if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	part, err := os.MkdirTemp(filepath.Dir(to), ".part-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(part)
	if err := os.CopyFS(part, os.DirFS(from)); err != nil {
		return err
	} else if err := os.Chmod(part, 0o755); err != nil {
		return err
	}
	return os.Rename(part, to)
}

// Installed lists the packages for this platform in a folder, each as host/namespace/name/version/platform.
func Installed(dir string) []string {
	packages, _ := fs.Glob(os.DirFS(dir), "*/*/*/*/"+platform)
	return slices.DeleteFunc(packages, func(pkg string) bool { return !isFolder(filepath.Join(dir, pkg)) })
}

// Downloaded returns the versions that an init had to fetch into its own plugin cache.
func Downloaded(dir string) Wanted {
	wanted := Wanted{}
	for _, pkg := range unpacked(dir) {
		source, version := split(pkg)
		wanted[source] = []string{version}
	}
	return wanted
}

// unpacked is Installed without the links.
func unpacked(dir string) []string {
	return slices.DeleteFunc(Installed(dir), func(pkg string) bool { return isLink(filepath.Join(dir, pkg)) })
}

func split(pkg string) (source, version string) {
	release := path.Dir(pkg)
	return path.Dir(release), path.Base(release)
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func isLink(name string) bool {
	_, err := os.Readlink(name)
	return err == nil
}

package tool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	goversion "github.com/hashicorp/go-version"

	"github.com/torq-env/torq/grain/internal/process"
)

// These files are in a version's folder.
const (
	// sourceFile holds the name of its source.
	sourceFile = "source"
	// prefixFile holds the path for which a conda environment was installed. It works nowhere else.
	prefixFile = "prefix"
)

// Cache is a folder of installed tools, and the sources that fill it. Goroutines may share a Cache, and processes may
// share its folder.
type Cache struct {
	dir            string
	sources        []string
	sites          sites
	guard          *guard
	probes         sync.Map // probeKey to *probe
	misses         sync.Map // Name to its latest *miss
	testedFailures sync.Map // a tested version to the time.Time at which it last failed to install
}

// Open returns the cache in dir, by default torq/tools in the user's cache directory. sources
// lists where tools come from, in order, by default "path,conda,vendor". It creates nothing.
func Open(dir, sources string) (*Cache, error) {
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("find the tool cache: %w; set TORQ_TOOLS_DIR", err)
		}
		dir = filepath.Join(base, "torq", "tools")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("find the tool cache: %w", err)
	}
	c := &Cache{dir: dir, sites: vendorSites}
	known := []string{fromPath, fromConda, fromVendor}
	if strings.TrimSpace(sources) == "" {
		sources = strings.Join(known, ",")
	}
	for source := range strings.SplitSeq(sources, ",") {
		source = strings.TrimSpace(source)
		if !slices.Contains(known, source) {
			return nil, fmt.Errorf("unknown tool source %q in TORQ_TOOL_SOURCES; use path, conda and vendor, separated by commas", source)
		}
		if !slices.Contains(c.sources, source) {
			c.sources = append(c.sources, source)
		}
	}
	return c, nil
}

// Dir returns the cache's folder, as an absolute path. It may not exist yet.
func (c *Cache) Dir() string { return c.dir }

// Installed lists the tools in the cache and, if path is a source, on environ's PATH (nil means
// the process's own). Each tool's versions come together, newest first.
func (c *Cache) Installed(environ []string) ([]Tool, error) {
	var tools []Tool
	for _, name := range Names() {
		found, err := c.look(context.Background(), name, newEnvironment(environ))
		if err != nil {
			return nil, err
		}
		for _, i := range found.usable {
			tools = append(tools, i.Tool)
		}
	}
	return tools, nil
}

// Remove deletes a version from the cache, after any install of that tool has finished. It never
// touches a binary on PATH. If the version is not in the cache, the error is [fs.ErrNotExist].
func (c *Cache) Remove(name Name, version string) error {
	name, err := ParseName(string(name))
	if err != nil {
		return err
	}
	v, err := parseVersion(version)
	if err != nil {
		return err
	}
	if _, err = os.Stat(c.folder(name, v)); err == nil {
		err = c.withStage(context.Background(), Request{Name: name}, func(stage string) error {
			// Moved first, so that nobody sees half of it.
			return os.Rename(c.folder(name, v), filepath.Join(stage, "removed"))
		})
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove %s %s: it is not in the cache, %s (%w); `torq tool list` shows what is", name, v, c.dir, fs.ErrNotExist)
	}
	if err != nil {
		return fmt.Errorf("remove %s %s: %w", name, v, err)
	}
	return nil
}

// installed is a tool with its version parsed.
type installed struct {
	Tool
	version *goversion.Version
}

// inventory is what this machine has of one tool.
type inventory struct {
	usable  []installed // newest first; among equals the cache's, then in PATH's order
	skipped []string    // why binaries on PATH are not usable
}

func (c *Cache) look(ctx context.Context, name Name, env process.Environ) (inventory, error) {
	var found inventory
	folders, err := os.ReadDir(filepath.Join(c.dir, string(name)))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return found, fmt.Errorf("read the tool cache: %w; set TORQ_TOOLS_DIR to a folder of your own", err)
	}
	for _, folder := range folders {
		if v, err := goversion.NewVersion(folder.Name()); err == nil && v.String() == folder.Name() {
			if t, ok := c.cached(name, v); ok {
				found.usable = append(found.usable, installed{t, v})
			}
		}
	}
	if slices.Contains(c.sources, fromPath) {
		for _, binary := range find(env, name.binary()) {
			if v, err := c.versionOf(ctx, name, binary, env); err != nil {
				found.skipped = append(found.skipped, fmt.Sprintf("skipped %s: %v", binary.path, err))
			} else {
				found.usable = append(found.usable, installed{Tool{name, v.String(), binary.path, fromPath}, v})
			}
		}
	}
	slices.SortStableFunc(found.usable, func(a, b installed) int { return b.version.Compare(a.version) })
	return found, ctx.Err()
}

func (found inventory) best(w want) (Tool, bool) {
	for _, i := range found.usable {
		if w.allows(i.version) {
			return i.Tool, true
		}
	}
	return Tool{}, false
}

func (c *Cache) folder(name Name, v *goversion.Version) string {
	return filepath.Join(c.dir, string(name), v.String())
}

func (c *Cache) cached(name Name, v *goversion.Version) (Tool, bool) {
	folder := c.folder(name, v)
	path := name.pathIn(folder)
	if info, err := os.Stat(path); err != nil || !runnable(info) || name.facts().isPrefix && hasMoved(folder) {
		return Tool{}, false
	}
	source := "cache" // it was copied there by hand
	if text, err := os.ReadFile(filepath.Join(folder, sourceFile)); err == nil {
		source = strings.TrimSpace(string(text))
	}
	return Tool{name, v.String(), path, source}, true
}

// hasMoved reports whether a conda environment is no longer at the path that its scripts name.
func hasMoved(folder string) bool {
	prefix, _ := os.ReadFile(filepath.Join(folder, prefixFile))
	then, thenErr := os.Stat(string(prefix))
	now, nowErr := os.Stat(folder)
	return thenErr != nil || nowErr != nil || !os.SameFile(then, now)
}

// withStage runs work under a tool's lock, with an empty staging folder on the cache's file system. The folder is
// removed afterwards or, after a crash, when the lock is next taken.
func (c *Cache) withStage(ctx context.Context, r Request, work func(stage string) error) error {
	unwritable := func(err error) error {
		return fmt.Errorf("write to the tool cache: %w; set TORQ_TOOLS_DIR to a folder that you can write to", err)
	}
	if err := os.MkdirAll(c.dir, 0o755); err != nil {
		return unwritable(err)
	}
	// The lock file is never deleted: two processes could then each lock a file of that name.
	lock := flock.New(filepath.Join(c.dir, "."+string(r.Name)+".lock"), flock.SetPermissions(0o644))
	defer lock.Close()
	held, err := lock.TryLock()
	if err != nil {
		return unwritable(err)
	}
	if !held {
		r.report(Progress{Name: r.Name})
		if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
			return fmt.Errorf("wait for another install of %s: %w", r.Name, err)
		}
	}
	stage := filepath.Join(c.dir, "."+string(r.Name)+".stage")
	defer os.RemoveAll(stage)
	_ = os.RemoveAll(stage) // if this fails, so does Mkdir
	if err := os.Mkdir(stage, 0o700); err != nil {
		return unwritable(err)
	}
	return work(stage)
}

// publish moves a folder that holds a verified binary into the cache. The caller holds the lock.
func (c *Cache) publish(name Name, v *goversion.Version, source, staged string) (Tool, error) {
	binary, err := os.Open(name.pathIn(staged))
	if err != nil {
		return Tool{}, err
	}
	defer binary.Close()
	folder := c.folder(name, v)
	for _, step := range []func() error{
		func() error { return binary.Chmod(0o755) },
		binary.Sync, // or a power cut could leave a complete folder with an empty binary
		func() error { return os.WriteFile(filepath.Join(staged, sourceFile), []byte(source+"\n"), 0o644) },
		func() error { return os.Chmod(staged, 0o755) },
		func() error { return os.MkdirAll(filepath.Dir(folder), 0o755) },
		func() error { return os.RemoveAll(folder) }, // if it exists, it has lost its binary or has moved
		func() error { return os.Rename(staged, folder) },
	} {
		if err := step(); err != nil {
			return Tool{}, err
		}
	}
	return Tool{name, v.String(), name.pathIn(folder), source}, nil
}

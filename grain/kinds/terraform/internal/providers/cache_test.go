package providers

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/torq-env/torq/grain/internal/process"
)

// addPackage writes a package for this platform below dir, and returns its name.
func addPackage(t *testing.T, dir, name, content string) string {
	t.Helper()
	pkg := path.Join("example.test/acme", name, "1.0.0", platform)
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, pkg), 0o755),
		os.WriteFile(filepath.Join(dir, pkg, "terraform-provider-"+name), []byte(content), 0o755)); err != nil {
		t.Fatal(err)
	}
	return pkg
}

func TestADownloadIsAdoptedOverNoPackageInUse(t *testing.T) {
	cache, private := UnconfinedCache(t.TempDir(), "", nil), t.TempDir()
	old, fresh := addPackage(t, cache.packages(), "old", "in use"), addPackage(t, private, "fresh", "fresh")
	addPackage(t, private, "old", "again")
	runDir := t.TempDir()
	vendored := addPackage(t, runDir, "vendored", "")
	if err := errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(private, vendored)), 0o700),
		os.Symlink(filepath.Join(runDir, vendored), filepath.Join(private, vendored)), cache.Adopt(private, runDir)); err != nil {
		t.Fatal(err)
	} else if isFolder(filepath.Join(cache.packages(), vendored)) {
		t.Error("the cache has a link into a run's folder")
	}
	for file, want := range map[string]string{
		filepath.Join(cache.packages(), old, "terraform-provider-old"):     "in use",
		filepath.Join(private, old, "terraform-provider-old"):              "again",
		filepath.Join(cache.packages(), fresh, "terraform-provider-fresh"): "fresh",
		filepath.Join(private, fresh, "terraform-provider-fresh"):          "fresh",
	} {
		if got, _ := os.ReadFile(file); string(got) != want {
			t.Errorf("%s has %q; want %q", file, got, want)
		}
	}
}

func TestAWaitForTheCacheCanBeCancelled(t *testing.T) {
	cache := UnconfinedCache(t.TempDir(), "", nil)
	unlock, err := cache.Lock(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := cache.Lock(ctx); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestEachConfigurationHasItsOwnCache(t *testing.T) {
	root, seen := t.TempDir(), map[string]bool{}
	for config, theirs := range map[string]bool{
		"":                              false,
		"provider_installation {}":      false,
		`# plugin_cache_dir = "/c"`:     false,
		"\n  plugin_cache_dir = \"/c\"": true,
		`{"plugin_cache_dir": "/c"}`:    true,
	} {
		home := t.TempDir()
		if err := os.WriteFile(filepath.Join(home, ".terraformrc"), []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		cache := UnconfinedCache(root, "", process.Environ{"HOME": home})
		if (cache.packages() == "/c") != theirs || seen[cache.home] {
			t.Errorf("%q: got %+v", config, cache)
		}
		seen[cache.home] = true
	}
}

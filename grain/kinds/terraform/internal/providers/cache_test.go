package providers

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/torq-env/torq/grain/internal/filetest"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/tool"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// addPackage writes a package for this platform below dir, and returns its name.
func addPackage(t *testing.T, dir, name, content string) string {
	t.Helper()
	pkg := path.Join("example.test/acme", name, "1.0.0", platform)
	must(t, os.Chmod(filetest.Write(t, filepath.Join(dir, pkg, "terraform-provider-"+name), content), 0o755))
	return pkg
}

func TestADownloadIsAdoptedOverNoPackageInUse(t *testing.T) {
	cache, private := UnconfinedCache(t.TempDir(), "", nil), t.TempDir()
	old, fresh := addPackage(t, cache.packages(), "old", "in use"), addPackage(t, private, "fresh", "fresh")
	addPackage(t, private, "old", "again")
	runDir := t.TempDir()
	vendored := addPackage(t, runDir, "vendored", "")
	filetest.Write(t, filepath.Join(private, vendored), "-> "+filepath.Join(runDir, vendored))
	must(t, cache.Adopt(private, runDir))
	if isFolder(filepath.Join(cache.packages(), vendored)) {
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
	must(t, err)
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
		home := filetest.WriteAll(t, t.TempDir(), map[string]string{".terraformrc": config})
		cache := UnconfinedCache(root, "", process.Environ{"HOME": home})
		if (cache.packages() == "/c") != theirs || seen[cache.home] {
			t.Errorf("%q: got %+v", config, cache)
		}
		seen[cache.home] = true
	}
}

func TestARelativeConfigurationIsReadFromTheModule(t *testing.T) {
	environ, caches := process.Environ{"TF_CLI_CONFIG_FILE": "cli.tfrc"}, map[string]bool{}
	for config, overrides := range map[string]bool{
		"provider_installation {\n  dev_overrides {}\n}":                                         true,
		`{"plugin_cache_dir": "a/b", "provider_installation": {"dev_overrides": {"a/b": "/c"}}}`: true,
		"provider_installation {\n  # dev_overrides {}\n  // dev_overrides {}\n}":                false,
	} {
		dir := filetest.WriteAll(t, t.TempDir(), map[string]string{"cli.tfrc": config})
		if NewFetchRequest(tool.Tool{}, dir, environ).HasDevOverrides() != overrides {
			t.Errorf("%q: want %t", config, overrides)
		}
		caches[UnconfinedCache("", dir, environ).home] = true
	}
	if len(caches) != 3 {
		t.Errorf("three configurations have the caches %v", caches)
	}
}

func TestNothingIsTakenThroughALinkInTheStage(t *testing.T) {
	root := t.TempDir()
	own, other := Cache{home: filepath.Join(root, "own")}, Cache{home: filepath.Join(root, "other")}
	fetched, theirs, stage := "a.test/b/c/1.0.0/"+platform, "linked.test/b/c/1.0.0/"+platform, filepath.Join(own.home, stageName)
	must(t, os.MkdirAll(filepath.Join(stage, fetched), 0o755))
	must(t, os.MkdirAll(filepath.Join(other.packages(), theirs), 0o755))
	must(t, os.Symlink(filepath.Join(other.packages(), "linked.test"), filepath.Join(stage, "linked.test")))
	if err := own.moveStaged(); err == nil {
		t.Error("the link was followed")
	}
	if mine, left := Installed(own.packages()), Installed(other.packages()); !slices.Equal(mine, []string{fetched}) || !slices.Equal(left, []string{theirs}) {
		t.Errorf("the caches have %v and %v", mine, left)
	}
}

func TestTrimSparesWhatRunsMayBeUsing(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	for maxBytes, want := range map[int64][]string{0: {"linked", "today"}, 30: {"days", "linked", "today"}, 99: {"days", "linked", "today", "week"}} {
		cache := UnconfinedCache(t.TempDir(), "", nil)
		var err error
		for name, idle := range map[string]time.Duration{"linked": 90 * day, "today": time.Hour, "days": 2 * day, "week": 7 * day, "old": 40 * day} {
			dir := filepath.Join(cache.packages(), "host/space", name, "1.0.0", platform)
			err = errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "provider"), make([]byte, 10), 0o600),
				os.Chtimes(dir, time.Time{}, time.Now().Add(-idle)))
		}
		cache.Touch([]string{"host/space/linked/1.0.0/" + platform})
		cache.evict(maxBytes)
		left := Installed(cache.packages())
		for i, path := range left {
			left[i] = filepath.Base(filepath.Dir(filepath.Dir(path)))
		}
		if err != nil || !slices.Equal(left, want) {
			t.Errorf("with room for %d bytes, %v are left (error %v); want %v", maxBytes, left, err, want)
		}
	}
}

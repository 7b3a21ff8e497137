package providers

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/torq-env/torq/grain/runner/internal/process"
)

func TestOnlyASuccessfulInitAddsToTheCache(t *testing.T) {
	cache, failure := For(t.TempDir(), nil), errors.New("init failed")
	install := func(name string, outcome error) (found []string) {
		err := cache.Use(t.Context(), func() (err error) {
			found, err = cache.list()
			return errors.Join(err, os.MkdirAll(filepath.Join(cache.packages(), "host/ns", name, "1.0.0/platform"), 0o755), outcome)
		})
		if !errors.Is(err, outcome) {
			t.Fatal(err)
		}
		return found
	}
	install("sound", nil)
	install("torn", failure)
	install("torn-again", failure)
	if found := install("next", nil); !slices.Equal(found, []string{"host/ns/sound/1.0.0/platform"}) {
		t.Errorf("the next init found %v", found)
	}
}

func TestAWaitForTheCacheCanBeCancelled(t *testing.T) {
	cache := For(t.TempDir(), nil)
	err := cache.Use(t.Context(), func() error {
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		return cache.Use(ctx, func() error { return errors.New("two inits ran at once") })
	})
	if !errors.Is(err, context.Canceled) {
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
		cache := For(root, process.Environ{"HOME": home})
		if _, set := cache.Environ[cacheVariable]; set == theirs || seen[cache.home] {
			t.Errorf("%q: got %+v", config, cache)
		}
		seen[cache.home] = true
	}
}

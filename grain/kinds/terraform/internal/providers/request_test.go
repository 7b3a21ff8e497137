package providers

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/tool"
)

func TestARelativeConfigurationIsReadFromTheModule(t *testing.T) {
	environ, caches := process.Environ{"TF_CLI_CONFIG_FILE": "cli.tfrc"}, map[string]bool{}
	for config, overrides := range map[string]bool{
		"provider_installation {\n  dev_overrides {}\n}":                                         true,
		`{"plugin_cache_dir": "a/b", "provider_installation": {"dev_overrides": {"a/b": "/c"}}}`: true,
		"provider_installation {\n  # dev_overrides {}\n  // dev_overrides {}\n}":                false,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "cli.tfrc"), []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		if NewFetchRequest(tool.Tool{}, dir, environ).HasDevOverrides() != overrides {
			t.Errorf("%q: want %t", config, overrides)
		}
		caches[UnconfinedCache("", dir, environ).home] = true
	}
	if len(caches) != 3 {
		t.Errorf("three configurations have the caches %v", caches)
	}
}

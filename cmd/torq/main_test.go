package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/store/storetest"
)

const (
	toolSources      = "path,conda"
	newestTerraform  = "1.15.5"
	newestTerragrunt = "1.0.6"
)

var (
	testedTerragrunts = []string{"0.67.16", "0.79.3", "0.85.1", newestTerragrunt}
	testedEngines     = []struct {
		name    tool.Name
		version string
	}{{tool.Terraform, "1.5.7"}, {tool.Terraform, newestTerraform}, {tool.OpenTofu, "1.11.5"}}
)

// binDir holds the binary under test.
var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "torq-test-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(binDir)
	defer storetest.Stop()
	m.Run()
}

// toolsDir is kept between test runs, and apart from the user's own cache.
func toolsDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	return filepath.Join(cache, "torq-test", "tools")
}

// prepare builds torq and installs the tools, for the first test that needs them. The binary has no
// race detector: as the stand-in it starts several times for every run, and the packages' own tests have one.
var prepare = sync.OnceValue(func() error {
	if output, err := exec.Command("go", "build", "-o", filepath.Join(binDir, "torq"), ".").CombinedOutput(); err != nil {
		return fmt.Errorf("build torq: %w\n%s", err, output)
	}
	// Not from PATH, which the scripts do not inherit whole.
	cache, err := tool.Open(toolsDir(), "conda")
	if err != nil {
		return err
	}
	install := func(name tool.Name, version string) {
		_, failed := cache.Ensure(context.Background(), tool.Request{Name: name, Constraints: []string{version}})
		err = errors.Join(err, failed)
	}
	for _, version := range testedTerragrunts {
		install(tool.Terragrunt, version)
	}
	for _, engine := range testedEngines {
		install(engine.name, engine.version)
	}
	return err
})

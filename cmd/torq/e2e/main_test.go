// Package e2e tests the built binary, on the real tools. testdata/README.md describes the suites.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/store/storetest"
)

const toolSources = "path,conda"

type testedEngine struct {
	name    tool.Name
	version string
}

var (
	newestTerraform   = tool.NewestTested(tool.Terraform)
	newestTerragrunt  = tool.NewestTested(tool.Terragrunt)
	testedTerragrunts = tool.Tested(tool.Terragrunt)
	testedEngines     = slices.Concat(testedVersions(tool.Terraform), testedVersions(tool.OpenTofu))
)

func testedVersions(name tool.Name) (engines []testedEngine) {
	for _, version := range tool.Tested(name) {
		engines = append(engines, testedEngine{name, version})
	}
	return engines
}

// binDir holds the binary under test, and whatever else is built for this run.
var binDir = os.Getenv(binDirVariable)

// builds are made in binDir, each for the first test that needs it.
var builds = map[string]func() error{"torq": sync.OnceValue(buildTorq)}

func TestMain(m *testing.M) {
	flag.Parse()
	status, err := runTests(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

func runTests(m *testing.M) (status int, err error) {
	defer storetest.Stop()
	switch {
	case binDir != "":
		// Root has started this run.
		err = os.MkdirAll(nobodysHome, 0o755)
	case os.Geteuid() == 0 && !staysRoot():
		// Root's own TMPDIR may be closed to others.
		if binDir, err = os.MkdirTemp("/tmp", "torq-test-"); err == nil {
			defer os.RemoveAll(binDir)
			return runAsNobody()
		}
	default:
		binDir, err = os.MkdirTemp("", "torq-test-")
		defer os.RemoveAll(binDir)
	}
	if err != nil {
		return 1, err
	}
	return m.Run(), nil
}

// toolsDir is kept between test runs, and apart from the user's own cache.
func toolsDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	return filepath.Join(cache, "torq-test", "tools")
}

// buildTorq leaves out the race detector: as the stand-in the binary starts several times for every
// run, and the packages' own tests have one.
func buildTorq() error {
	// go test reuses a result until something that the test has read changes, and it cannot see what go build reads.
	if err := eachCheckoutFile(func(string) error { return nil }); err != nil {
		return err
	}
	if output, err := exec.Command("go", "build", "-o", filepath.Join(binDir, "torq"), "..").CombinedOutput(); err != nil {
		return fmt.Errorf("build torq: %w\n%s", err, output)
	}
	return nil
}

// prepare builds torq and installs the tools, for the first test that needs them.
var prepare = sync.OnceValue(func() error {
	if err := build("torq"); err != nil {
		return err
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

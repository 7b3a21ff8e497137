// Package e2e tests the built binary, on the real tools. testdata/README.md describes the suites.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/tool/tooltest"
	"github.com/torq-env/torq/store/storetest"
)

const toolSources = "path,conda"

var (
	newestTerraform  = tool.NewestTested(tool.Terraform)
	newestTerragrunt = tool.NewestTested(tool.Terragrunt)
)

// binDir holds the binary under test, and whatever else is built for this run.
var binDir = os.Getenv(binDirVariable)

func torqBinary() string { return filepath.Join(binDir, "torq") }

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

// buildTorq leaves out the race detector: as the stand-in the binary starts several times for every
// run, and the packages' own tests have one.
func buildTorq() error {
	// go test reuses a result until something that the test has read changes, and it cannot see what go build reads.
	if err := eachCheckoutFile(func(string) error { return nil }); err != nil {
		return err
	}
	if output, err := exec.Command("go", "build", "-o", torqBinary(), "..").CombinedOutput(); err != nil {
		return fmt.Errorf("build torq: %w\n%s", err, output)
	}
	return nil
}

// prepare builds torq, and installs the newest tested version of each tool. For a heavy test, it installs them all.
func prepare(t *testing.T) {
	t.Helper()
	must(t, build("torq"))
	// Not from PATH, which the scripts do not inherit whole.
	cache, err := tool.Open(tooltest.ToolsDir(), "conda")
	must(t, err)
	for _, name := range []tool.Name{tool.Terraform, tool.OpenTofu, tool.Terragrunt} {
		for _, version := range versionsFor(t, name) {
			_, err := cache.Ensure(t.Context(), tool.Request{Name: name, Constraints: []string{version}})
			must(t, err)
		}
	}
}

func versionsFor(t *testing.T, name tool.Name) []string {
	if tooltest.IsHeavy(t) {
		return tool.Tested(name)
	}
	return []string{tool.NewestTested(name)}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

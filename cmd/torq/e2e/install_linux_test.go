package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

func init() { builds["packages"] = sync.OnceValue(buildPackages) }

// TestHeavy_Install builds torq as its users do, from a clone, and runs what comes out once that clone is gone.
func TestHeavy_Install(t *testing.T) {
	t.Parallel()
	must(t, build("packages"))
	commit, err := os.ReadFile(filepath.Join(packagesDir(), "commit"))
	must(t, err)
	runScripts(t, "testdata/install", "GOBIN="+filepath.Join(packagesDir(), "gobin"), "DIST="+filepath.Join(packagesDir(), "dist"),
		"COMMIT="+string(commit[:12]), "ARCH="+runtime.GOARCH)
}

func packagesDir() string { return filepath.Join(binDir, "packages") }

// packagesRecipe commits the checkout's files as they are now to a new repository, and clones that by its URL.
// One clone serves every build, since Go compiles torq's packages again for each new folder.
const packagesRecipe = `
mkdir -p "$OUT" "$CHECKOUT/.tools"
git init --bare "$OUT/origin.git"
git --git-dir "$OUT/origin.git" --work-tree . add --all
git --git-dir "$OUT/origin.git" --work-tree . -c user.name=test -c user.email=test@example.com commit --quiet --message 'The working tree'
git clone "file://$OUT/origin.git" "$OUT/torq"
cd "$OUT/torq"
git rev-parse HEAD >"$OUT/commit"

# -buildvcs=auto is Go's default, which a machine's GOFLAGS may have changed.
GOBIN="$OUT/gobin" go install -buildvcs=auto ./cmd/torq

# The checkout keeps nfpm between test runs. -trimpath would compile every dependency again.
ln -s "$CHECKOUT/.tools" .tools
echo /.tools >>.git/info/exclude
git tag v1.2.3
make dist DISTFLAGS=
changed=$(git status --porcelain)
test -z "$changed" || { echo "make dist changed the checkout: $changed"; exit 1; }
mv dist "$OUT"
rm -rf "$OUT/torq" "$OUT/origin.git"
`

func buildPackages() error {
	checkout, err := filepath.Abs(checkoutRoot)
	if err != nil {
		return err
	}
	cmd := exec.Command("sh", "-eux", "-c", packagesRecipe)
	// The developer's git settings play no part.
	cmd.Dir, cmd.Env = checkout, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "CHECKOUT="+checkout, "OUT="+packagesDir())
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build the packages: %w\n%s", err, output)
	}
	return nil
}

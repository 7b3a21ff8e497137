package e2e

import (
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/grain/tool/tooltest"
)

// setUpWorkDir fills a folder for a test, and returns the environment variables of a shell in it.
func setUpWorkDir(work string) ([]string, error) {
	samples, err := filepath.Abs(filepath.Join(checkoutRoot, "samples"))
	if err != nil {
		return nil, err
	}
	for _, dir := range []string{"blueprints", ".cloud", ".home", ".tmp", ".bin"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(work, dir), 0o755))
	}
	// The system's folders, micromamba and git are all of the PATH, so that a developer's own tools play no part.
	for _, name := range []string{"micromamba", "git"} {
		if program, missing := exec.LookPath(name); missing == nil {
			err = errors.Join(err, os.Symlink(program, filepath.Join(work, ".bin", name)))
		}
	}
	err = errors.Join(err, addCommonFiles(work), os.WriteFile(filepath.Join(work, ".gitignore"), []byte("/.*\n"), 0o644))
	return []string{
		"PATH=" + binDir + ":" + filepath.Join(work, ".bin") + ":/usr/bin:/bin",
		"HOME=" + filepath.Join(work, ".home"), "TMPDIR=" + filepath.Join(work, ".tmp"), "TZ=UTC",
		"TORQ_HOME=" + filepath.Join(work, ".torq"), "TORQ_TOOLS_DIR=" + tooltest.ToolsDir(), "TORQ_TOOL_SOURCES=" + toolSources,
		"CHECKPOINT_DISABLE=1", "AWS_EC2_METADATA_DISABLED=true",
		"CLOUD=" + filepath.Join(work, ".cloud"), "TF_VAR_cloud=" + filepath.Join(work, ".cloud"), "SAMPLES=" + samples,
	}, err
}

// addCommonFiles leaves alone those that the script has its own version of.
func addCommonFiles(work string) error {
	common := os.DirFS("testdata/common")
	return fs.WalkDir(common, ".", func(path string, entry fs.DirEntry, err error) error {
		target := filepath.Join(work, path)
		if _, missing := os.Stat(target); err != nil || missing == nil {
			return err
		}
		if entry.IsDir() {
			return os.Mkdir(target, 0o755)
		}
		content, err := fs.ReadFile(common, path)
		return errors.Join(err, os.WriteFile(target, content, 0o644))
	})
}

// stopServer stops the server that the test's commands started, and with it any run.
func stopServer(work string) {
	releaseHolds(work)
	h := home.Home(filepath.Join(work, ".torq"))
	eventually(func() bool {
		alive, _ := h.InUse()
		// The first signal has it wait for its runs, and the next interrupts them.
		if address, err := h.Address(); alive && err == nil {
			_ = syscall.Kill(address.PID, syscall.SIGTERM)
		}
		return !alive
	})
}

// eventually polls until a condition holds. Its timeout only ends a test that has failed anyway.
func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

// releaseHolds lets every step that waits in the cloud folder go on.
func releaseHolds(work string) {
	holds, _ := filepath.Glob(filepath.Join(work, ".cloud", "hold-*"))
	for _, hold := range holds {
		_ = os.Remove(hold)
	}
}

// freeAddress is a loopback address for a program that cannot choose its own port.
func freeAddress(t testing.TB) *net.TCPAddr {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr)
}

// serve runs a server until the test ends, and waits until its health check answers 200.
func serve(t testing.TB, server *exec.Cmd, health func() (*http.Response, error)) {
	t.Helper()
	must(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	if !eventually(func() bool {
		reply, err := health()
		return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
	}) {
		t.Fatalf("%s did not start", server)
	}
}

func get(url string) func() (*http.Response, error) {
	return func() (*http.Response, error) { return http.Get(url) }
}

// readCloud returns a file of the folder that plays the cloud, or "" if there is none.
func readCloud(work, name string) string {
	content, _ := os.ReadFile(filepath.Join(work, ".cloud", name))
	return string(content)
}

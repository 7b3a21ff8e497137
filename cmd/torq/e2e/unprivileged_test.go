package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// Root may write to any file, which hides faults that every other user meets. So root starts these
// tests again as nobody, in a copy of the checkout. It only builds for them, since Go's caches are its own.

const (
	nobody = 65534
	// nobodysHome keeps the tools between test runs.
	nobodysHome = "/var/tmp/torq-test-nobody"

	binDirVariable  = "TORQ_TEST_BIN"
	builderVariable = "TORQ_TEST_BUILDER"
)

// staysRoot is true of a run that must write where only root can.
func staysRoot() bool { return *fixtureName != "" || testing.CoverMode() != "" }

func TestScriptsDoNotRunAsRoot(t *testing.T) {
	if os.Geteuid() == 0 && !staysRoot() {
		t.Error("the tests run as root")
	}
}

// runAsNobody returns the tests' exit status.
func runAsNobody() (int, error) {
	syscall.Umask(0o022)
	self, err := os.Executable()
	tests, checkout := filepath.Join(binDir, "torq.test"), filepath.Join(binDir, "checkout")
	toCheckout := func(path string) error {
		return copyFile(filepath.Join(checkoutRoot, path), filepath.Join(checkout, path))
	}
	if err := errors.Join(err, os.Chmod(binDir, 0o755), copyFile(self, tests), eachCheckoutFile(toCheckout)); err != nil {
		return 1, err
	}
	// It may lie in root's home.
	helpers := filepath.Join(binDir, "helpers")
	if micromamba, missing := exec.LookPath("micromamba"); missing == nil {
		if err := copyFile(micromamba, filepath.Join(helpers, "micromamba")); err != nil {
			return 1, err
		}
	}
	builder := httptest.NewServer(http.HandlerFunc(serveBuild))
	defer builder.Close()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT)
	defer stop()
	// That log is in a folder of root's. Without it, go test caches no result.
	args := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool { return strings.HasPrefix(arg, "-test.testlogfile") })
	cmd := exec.CommandContext(ctx, tests, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Join(checkout, "cmd", "torq", "e2e"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), namesRootsFolder),
		"HOME="+nobodysHome, "USER=nobody", "LOGNAME=nobody", "PATH="+helpers+":"+os.Getenv("PATH"),
		binDirVariable+"="+binDir, builderVariable+"="+builder.URL)
	err = cmd.Run()
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.Exited() {
		return exit.ExitCode(), nil
	} else if err != nil {
		return 1, fmt.Errorf("run the tests as nobody: %w", err)
	}
	return 0, nil
}

func namesRootsFolder(variable string) bool {
	return slices.ContainsFunc([]string{"XDG_", "TMPDIR=", "GOTMPDIR=", "MAMBA_ROOT_PREFIX=", "CONDA_PREFIX=", "CONDA_PKGS_DIRS="},
		func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// eachCheckoutFile leaves out the history, and what make has built.
func eachCheckoutFile(visit func(path string) error) error {
	return fs.WalkDir(os.DirFS(checkoutRoot), ".", func(path string, entry fs.DirEntry, err error) error {
		unwanted := slices.Contains([]string{".git", ".tools", "dist", "torq"}, path)
		switch {
		case err != nil:
			return err
		case unwanted && entry.IsDir():
			return fs.SkipDir
		case unwanted || !entry.Type().IsRegular():
			return nil
		}
		return visit(path)
	})
}

// copyFile makes a copy that everyone can read.
func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if info.Mode()&0o100 != 0 {
		mode = 0o755
	}
	content, err := os.ReadFile(from)
	return errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, content, mode))
}

func serveBuild(w http.ResponseWriter, r *http.Request) {
	if build, known := builds[strings.TrimPrefix(r.URL.Path, "/")]; !known {
		http.NotFound(w, r)
	} else if err := build(); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// build makes one of builds, or has root make it.
func build(name string) error {
	builder := os.Getenv(builderVariable)
	if builder == "" {
		return builds[name]()
	}
	response, err := http.Get(builder + "/" + name)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reason, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return errors.New(string(reason))
	}
	return err
}

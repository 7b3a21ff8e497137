package gittest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// NewTree returns a new folder holding specs, and shields the test from the user's git settings.
func NewTree(t *testing.T, specs ...string) string {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", "")
	must(t, os.Unsetenv("GIT_CONFIG_GLOBAL"))
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	Write(t, dir, specs...)
	return dir
}

// Write makes each of "folder/", "link -> target", "file" and "file=content" under dir.
func Write(t *testing.T, dir string, specs ...string) {
	t.Helper()
	for _, spec := range specs {
		name, target, isLink := strings.Cut(spec, " -> ")
		name, content, _ := strings.Cut(name, "=")
		onDisk := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(onDisk), 0o755))
		switch {
		case isLink:
			must(t, os.Symlink(target, onDisk))
		case strings.HasSuffix(name, "/"):
			must(t, os.MkdirAll(onDisk, 0o755))
		default:
			must(t, os.WriteFile(onDisk, []byte(content), 0o644))
		}
	}
}

// Git runs git in dir, with the settings of the test's HOME, and returns what it printed.
func Git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.test"}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

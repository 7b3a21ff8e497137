package source_test

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain/source"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTree returns a new folder holding specs, and shields the test from the user's git settings.
func newTree(t *testing.T, specs ...string) string {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", "")
	must(t, os.Unsetenv("GIT_CONFIG_GLOBAL"))
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	write(t, dir, specs...)
	return dir
}

// write makes each of "folder/", "link -> target", "file" and "file=content" under dir.
func write(t *testing.T, dir string, specs ...string) {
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

func git(t *testing.T, dir string, args ...string) string {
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

func pack(t *testing.T, dir string, exclude ...string) (snapshot []byte, digest string) {
	t.Helper()
	var out bytes.Buffer
	digest, err := source.Pack(t.Context(), dir, &out, exclude...)
	must(t, err)
	return out.Bytes(), digest
}

// roundTrip packs dir, and returns the folder that it unpacked it into.
func roundTrip(t *testing.T, dir string, exclude ...string) string {
	t.Helper()
	snapshot, digest := pack(t, dir, exclude...)
	to := filepath.Join(t.TempDir(), "tree")
	must(t, source.Unpack(bytes.NewReader(snapshot), digest, to))
	return to
}

// expectFiles checks all the files and links under an unpacked folder.
func expectFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && name == ".git" {
			return fs.SkipDir
		}
		if err == nil && !e.IsDir() {
			got = append(got, name)
		}
		return err
	}))
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestRoot(t *testing.T) {
	dir := newTree(t, "repo/.git/", "repo/team/blueprints/web/a.yaml", "repo/team/b.yaml",
		"repo/other/blueprints", "repo/other/c.yaml", "loose/d.yaml")
	t.Chdir(dir)
	for file, want := range map[string]string{
		"repo/team/blueprints/web/a.yaml": "repo/team",
		"repo/team/b.yaml":                "repo/team",
		"repo/other/c.yaml":               "repo",
		"loose/d.yaml":                    "loose",
	} {
		if got, err := source.Root(file); err != nil || got != filepath.Join(dir, want) {
			t.Errorf("Root(%s) = %s, %v; want %s", file, got, err, want)
		}
	}
	if _, err := source.Root("absent.yaml"); err == nil || !strings.Contains(err.Error(), "absent.yaml") {
		t.Errorf("a missing file gave %v", err)
	}
}

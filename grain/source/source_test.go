package source_test

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/internal/filetest"
	"github.com/torq-env/torq/grain/source"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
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

// filesOf reads an unpacked folder, less its git repository.
func filesOf(t *testing.T, dir string) files {
	found := filetest.ReadAll(t, dir)
	maps.DeleteFunc(found, func(name, _ string) bool { return strings.HasPrefix(name, ".git/") })
	return found
}

// expectFiles checks all the files and links under an unpacked folder.
func expectFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	slices.Sort(want)
	if got := slices.Sorted(maps.Keys(filesOf(t, dir))); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestRoot(t *testing.T) {
	dir := gittest.NewTree(t, "repo/.git/", "repo/team/blueprints/web/a.yaml", "repo/team/b.yaml",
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

package source_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/torq-env/torq/grain/source"
)

func TestReadFilesFollowsLinksAndKeepsToTheLimit(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"a": "short", "b": "unasked", "c": "much too long", "empty": ""} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	must(t, os.Symlink("a", filepath.Join(dir, "link")))
	snapshot, digest := pack(t, dir)
	index, err := source.Scan(bytes.NewReader(snapshot), digest)
	must(t, err)
	got, err := index.ReadFiles(bytes.NewReader(snapshot), []string{"link", "empty", "c", "a"}, 8)
	must(t, err)
	if want := (map[string][]byte{"a": []byte("short"), "link": []byte("short"), "c": []byte("much too"), "empty": {}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
	if _, err := index.ReadFiles(bytes.NewReader(snapshot), []string{"a", "gone"}, 8); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	if _, err := index.ReadFiles(bytes.NewReader(snapshot[:20]), []string{"a", "c"}, 8); err == nil {
		t.Error("a broken archive was read")
	}
}

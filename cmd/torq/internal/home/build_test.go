package home

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestReplaces(t *testing.T) {
	noon := time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	binary := func(version, content string, modified time.Time) Binary {
		path := filepath.Join(t.TempDir(), "torq")
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, modified, modified); err != nil {
			t.Fatal(err)
		}
		return Binary{Path: path, Version: version}
	}
	_, running, err := Home(t.TempDir()).CopyBinary(binary("v1.2.0", "running", noon))
	if err != nil {
		t.Fatal(err)
	}
	earlier, later := noon.Add(-time.Hour), noon.Add(time.Hour)
	for name, test := range map[string]struct {
		binary Binary
		want   bool
	}{
		"a higher version in an older file": {binary("v1.10.0", "other", earlier), true},
		"a lower version in a newer file":   {binary("v1.1.0", "other", later), false},
		"a later build with no version":     {binary("dev", "other", later), true},
		"an earlier build with no version":  {binary("dev", "other", earlier), false},
		"a later build of the same version": {binary("v1.2.0", "other", later), true},
		"a later copy of the same file":     {binary("v1.2.0", "running", later), false},
	} {
		if got := test.binary.Replaces(running); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

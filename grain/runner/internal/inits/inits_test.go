package inits

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

const provider = ".terraform/providers/host/name/random/1.0.0/linux_amd64"

// initialised returns a module's folder whose provider is a link to target, or with none a copy.
func initialised(t *testing.T, target string) string {
	t.Helper()
	dir := t.TempDir()
	err := errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(dir, provider)), 0o755),
		os.WriteFile(filepath.Join(dir, lockFile), []byte("locked"), 0o644), os.WriteFile(filepath.Join(dir, "terraform.tfstate"), nil, 0o644))
	if target == "" {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, provider), nil, 0o755))
	} else {
		err = errors.Join(err, os.MkdirAll(target, 0o755), os.Symlink(target, filepath.Join(dir, provider)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAnInitIsRepeatedWhileItHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var memory Memory
		shared, dir := t.TempDir(), t.TempDir()
		target := filepath.Join(shared, "random")
		memory.Keep("key", initialised(t, target), shared)
		if memory.Repeat("another", dir) || !memory.Repeat("key", dir) {
			t.Fatal("it does not go by the key")
		}
		lock, _ := os.ReadFile(filepath.Join(dir, lockFile))
		link, _ := os.Readlink(filepath.Join(dir, provider))
		if entries, _ := os.ReadDir(dir); string(lock) != "locked" || link != target || len(entries) != 2 {
			t.Errorf("it left %v, with the lock %q and a link to %q", entries, lock, link)
		}
		if time.Sleep(lifetime + time.Second); memory.Repeat("key", t.TempDir()) {
			t.Error("it repeated an old one")
		}
	})
}

func TestSomeInitsAreNotRepeated(t *testing.T) {
	var memory Memory
	shared := t.TempDir()
	memory.Keep("a copy", initialised(t, ""), shared)
	memory.Keep("a private link", initialised(t, t.TempDir()), shared)
	memory.Keep("a trimmed provider", initialised(t, filepath.Join(shared, "gone")), shared)
	if err := os.Remove(filepath.Join(shared, "gone")); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"a copy", "a private link", "a trimmed provider"} {
		dir := t.TempDir()
		repeated := memory.Repeat(key, dir)
		if entries, _ := os.ReadDir(dir); repeated || len(entries) > 0 {
			t.Errorf("%s: repeated is %t, and it left %v", key, repeated, entries)
		}
	}
}

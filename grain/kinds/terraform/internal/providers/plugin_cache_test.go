package providers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/dirhash"
)

func lockOf(hashes ...string) string {
	return fmt.Sprintf("provider \"example.test/acme/thing\" {\n  version = \"1.0.0\"\n  hashes = [\n    \"%s\",\n  ]\n}\n", strings.Join(hashes, "\",\n    \""))
}

func TestAnOfferLeavesTheLockFileAsTheRealPackageWould(t *testing.T) {
	cache, memo := UnconfinedCache(t.TempDir(), "", nil), Memo(t.TempDir())
	pkg := addPackage(t, cache.packages(), "thing", "the provider")
	genuine, _ := dirhash.HashDir(filepath.Join(cache.packages(), pkg), "", dirhash.Hash1)
	const first, last = "h1:+", "zh:0"
	for name, test := range map[string]struct {
		before, want string
		// rewrites is true if the init writes the file anew.
		rewrites, unverifiable bool
	}{
		"none":               {want: lockOf(genuine), rewrites: true},
		"committed":          {before: "# Ours.\n" + lockOf(first, genuine, last), want: "# Ours.\n" + lockOf(first, genuine, last)},
		"rewritten":          {before: "# Ours.\n" + lockOf(first, genuine, last), want: lockOf(first, genuine, last), rewrites: true},
		"another platform's": {before: lockOf(first, last), want: lockOf(first, last), unverifiable: true},
	} {
		o := PluginCache{Cache: cache, Dir: t.TempDir(), Private: t.TempDir(), Stubs: true, Checksum: func(dir string) (string, error) { return memo.Checksum(t.Context(), dir) }}
		file := filepath.Join(o.Dir, LockFile)
		err := os.WriteFile(file, []byte(test.before), 0o600)
		_, unverifiable, makeErr := o.Prepare()
		stub, _ := dirhash.HashDir(filepath.Join(o.Private, pkg), "", dirhash.Hash1)
		lent, _ := os.ReadFile(file)
		hashes := readLock(lent)["example.test/acme/thing"].Hashes
		if len(unverifiable) > 0 != test.unverifiable || stub == genuine || !slices.IsSorted(hashes) ||
			test.before != "" && slices.Contains(hashes, stub) == test.unverifiable {
			t.Errorf("%s: with the stub %q, the init finds:\n%s", name, stub, lent)
		}
		if test.rewrites {
			err = errors.Join(err, os.WriteFile(file, []byte(lockOf(slices.Compact(slices.Sorted(slices.Values(append(hashes, stub))))...)), 0o600))
		}
		err = errors.Join(err, makeErr, o.Finish(true))
		left, _ := os.ReadFile(file)
		provider, _ := os.ReadFile(filepath.Join(o.Private, pkg, "terraform-provider-thing"))
		if err != nil || string(left) != test.want || (string(provider) == "the provider") == test.unverifiable {
			t.Errorf("%s: the error is %v, the provider %q, and the lock file:\n%s", name, err, provider, left)
		}
	}
}

func TestOnlyASuccessfulInitKeepsItsDownloads(t *testing.T) {
	private := t.TempDir()
	for name, succeeded := range map[string]bool{"sound": true, "torn": false} {
		o := PluginCache{Cache: UnconfinedCache(t.TempDir(), "", nil), Dir: t.TempDir(), Private: private}
		_, _, err := o.Prepare()
		addPackage(t, private, name, "")
		must(t, errors.Join(err, o.Finish(succeeded)))
	}
	if left := Installed(private); len(left) != 1 || !strings.Contains(left[0], "sound") {
		t.Errorf("the next init finds %v", left)
	}
}

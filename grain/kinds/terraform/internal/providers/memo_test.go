package providers

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/torq-env/torq/grain/internal/process"
)

func TestAChecksumFollowsAChangeThatKeepsSizeAndDate(t *testing.T) {
	root, memo := t.TempDir(), Memo(t.TempDir())
	dir := filepath.Join(root, addPackage(t, root, "thing", "honest"))
	file, date := filepath.Join(dir, "terraform-provider-thing"), time.Unix(1e9, 0)
	err := os.Chtimes(file, date, date)
	before, beforeErr := memo.Checksum(t.Context(), dir)
	// A file's time of change moves in ticks.
	for old, _ := fingerprint(dir); err == nil; {
		err = errors.Join(os.WriteFile(file, []byte("forged"), 0o755), os.Chtimes(file, date, date))
		if now, _ := fingerprint(dir); now != old {
			break
		}
	}
	after, afterErr := memo.Checksum(t.Context(), dir)
	if err := errors.Join(err, beforeErr, afterErr); err != nil || before == after {
		t.Errorf("the checksum was %s, and is %s (error %v)", before, after, err)
	}
}

func TestASchemaIsReadOnceForAChecksumAndItsVariables(t *testing.T) {
	memo, failure := Memo(t.TempDir()), errors.New("it crashed")
	for i, test := range []struct {
		content, region string
		outcome         error
		asked           bool
	}{{"one", "a", failure, true}, {"one", "a", nil, true}, {"one", "a", nil, false}, {"one", "b", nil, true}, {"two", "a", nil, true}} {
		root, asked := t.TempDir(), false
		pkg := Package{Source: "example.test/acme/thing", Dir: filepath.Join(root, addPackage(t, root, "thing", test.content))}
		file, err := memo.SchemaFile(t.Context(), pkg, process.Environ{"REGION": test.region}, func(_ context.Context, _ string, w io.Writer) error {
			asked = true
			_, err := io.WriteString(w, test.content+test.region)
			return errors.Join(err, test.outcome)
		})
		if got, _ := os.ReadFile(file); !errors.Is(err, test.outcome) || asked != test.asked || (string(got) == test.content+test.region) != (err == nil) {
			t.Errorf("%d: asked is %t, the schema %q, and the error %v", i, asked, got, err)
		}
	}
}

func TestAnAgentReadsOnlyThePackagesOfItsCaches(t *testing.T) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	packages, elsewhere := UnconfinedCache(root, "", nil).packages(), t.TempDir()
	in := func(name string) string { return filepath.Join(packages, addPackage(t, packages, name, "")) }
	sound, leaky, linked := in("sound"), in("leaky"), in("linked")
	must(t, os.Symlink("/etc/passwd", filepath.Join(leaky, "secret")))
	must(t, os.RemoveAll(linked))
	must(t, os.Symlink(elsewhere, linked))
	stage := filepath.Join(root, "stage-1", packagesName)
	staged := filepath.Join(stage, addPackage(t, stage, "staged", ""))
	for dir, want := range map[string]bool{sound: true, staged: false, leaky: false, linked: false, elsewhere: false, packages: false, sound + "/../../../../../../..": false} {
		if InCache(root, dir) != want {
			t.Errorf("%s: want %t", dir, want)
		}
	}
}

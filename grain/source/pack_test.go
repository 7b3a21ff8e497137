package source_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/source"
)

func TestPackKeepsAndLeavesOut(t *testing.T) {
	long := strings.Repeat("längre-namn/", 20) + "main.tf"
	dir := gittest.NewTree(t, "app/main.tf=content", "app/.terraform.lock.hcl", "run.sh", "empty/", long,
		"app/.terraform/providers/p", "app/.terragrunt-cache/x", "app/terraform.tfstate", "app/a.tfstate.backup",
		"app/terraform.tfstate.d/dev/x", "app/.terraform.tfstate.lock.info", "sub/.git=gitdir: gone", "home/key")
	must(t, os.Chmod(filepath.Join(dir, "run.sh"), 0o700))
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))

	to := roundTrip(t, dir, filepath.Join(dir, "home"), filepath.Join(dir, "absent"), filepath.Dir(dir))
	expectFiles(t, to, "app/main.tf", "app/.terraform.lock.hcl", "run.sh", long)
	for name, runs := range map[string]bool{"run.sh": true, "app/main.tf": false, "empty": true} {
		if info, err := os.Stat(filepath.Join(to, name)); err != nil || (info.Mode()&0o100 != 0) != runs {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	if got, _ := os.ReadFile(filepath.Join(to, "app/main.tf")); string(got) != "content" {
		t.Errorf("content is %q", got)
	}
}

func TestDigestDependsOnlyOnTheTree(t *testing.T) {
	specs := []string{"a/one=1", "b=2", "c -> a/one", "out -> /elsewhere"}
	snapshot, digest := pack(t, gittest.NewTree(t, specs...))
	unzipped, err := gzip.NewReader(bytes.NewReader(snapshot))
	must(t, err)
	plain, err := io.ReadAll(unzipped)
	must(t, err)
	if want := fmt.Sprintf("%x", sha256.Sum256(plain)); digest != want {
		t.Errorf("digest %s, want %s", digest, want)
	}

	slices.Reverse(specs)
	other := gittest.NewTree(t, specs...)
	b := filepath.Join(other, "b")
	must(t, os.Chtimes(b, time.Unix(1e9, 0), time.Unix(1e9, 0)))
	must(t, os.Chmod(b, 0o600))
	if again, _ := pack(t, other); !bytes.Equal(again, snapshot) {
		t.Error("times, permissions or the order of creation changed the snapshot")
	}
	must(t, os.Chmod(b, 0o700))
	if _, changed := pack(t, other); changed == digest {
		t.Error("a run bit did not change the digest")
	}
}

func TestLinks(t *testing.T) {
	dir := gittest.NewTree(t, "modules/vpc/main.tf=vpc", "live/vpc -> ../modules/vpc", "live/top -> ..", "dangling -> later",
		"venv/python -> /usr/bin/python3", "venv/python3 -> python", "up -> ..", "sly -> live/top/..", "loop -> loop")
	alias := filepath.Join(t.TempDir(), "alias")
	must(t, os.Symlink(dir, alias))
	gittest.Write(t, dir, "live/absolute -> "+dir+"/modules", "aliased -> "+alias+"/modules/vpc",
		"round -> ../"+filepath.Base(dir)+"/modules")

	to := roundTrip(t, alias)
	expectFiles(t, to, "modules/vpc/main.tf", "live/vpc", "live/top", "dangling", "live/absolute", "aliased", "round")
	for name, want := range map[string]string{
		"live/vpc": "../modules/vpc", "live/absolute": "../modules", "aliased": "modules/vpc", "round": "modules",
	} {
		if got, err := os.Readlink(filepath.Join(to, name)); got != want {
			t.Errorf("%s -> %q, %v; want %q", name, got, err, want)
		}
	}

	snapshot, digest := pack(t, dir)
	index, err := source.Scan(bytes.NewReader(snapshot), digest)
	must(t, err)
	if scanned, err := source.ScanDir(t.Context(), dir); err != nil || !reflect.DeepEqual(scanned, index) {
		t.Errorf("the folder's index differs from the snapshot's index: %v", err)
	}
	for want, names := range map[string][]string{
		"dir":     {".", "live/vpc", "live/vpc/", "./live/top/live", "live/vpc/../vpc"},
		"file":    {"modules/vpc/main.tf", "live/absolute/vpc/main.tf"},
		"outside": {"venv/python", "venv/python3", "up/x/y", "sly", "loop", "../x", "/modules"},
		"":        {"dangling", "absent", "absent/../modules", "modules/vpc/main.tf/x"},
	} {
		for _, name := range names {
			isDir, isFile, outside := index.IsDir(name), index.IsFile(name), index.Outside(name)
			if isDir != (want == "dir") || isFile != (want == "file") || outside != (want == "outside") {
				t.Errorf("%s: dir %v, file %v, outside %v; want %q", name, isDir, isFile, outside, want)
			}
		}
	}
	for name, want := range map[string][]string{"live": {"absolute", "top", "vpc"}, "live/vpc": {"main.tf"}, "venv": nil, "absent": nil} {
		if got := index.List(name); !slices.Equal(got, want) {
			t.Errorf("List(%s) = %q, want %q", name, got, want)
		}
	}
}

func TestPackRefusesALargeTree(t *testing.T) {
	dir := gittest.NewTree(t, "main.tf", "web/node_modules/a", "disk.img")
	must(t, os.Truncate(filepath.Join(dir, "web/node_modules/a"), 400<<20))
	must(t, os.Truncate(filepath.Join(dir, "disk.img"), 200<<20))
	var out bytes.Buffer
	_, err := source.Pack(t.Context(), dir, &out)
	if !errors.Is(err, source.ErrTooLarge) || out.Len() > 0 {
		t.Fatalf("wrote %d bytes, error %v", out.Len(), err)
	}
	for _, want := range []string{"512 MiB", "web/node_modules/ (400 MiB), disk.img (200 MiB);", ".gitignore"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q lacks %q", err, want)
		}
	}
	gittest.Write(t, dir, ".gitignore=node_modules\n*.img")
	expectFiles(t, roundTrip(t, dir), ".gitignore", "main.tf")
}

func TestPackFailures(t *testing.T) {
	dir := gittest.NewTree(t, "main.tf")
	if _, err := source.Pack(t.Context(), filepath.Join(dir, "absent"), io.Discard); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing folder: %v", err)
	}
	_, closed := io.Pipe()
	must(t, closed.Close())
	if _, err := source.Pack(t.Context(), dir, closed); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failing writer: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := source.Pack(ctx, dir, io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestADownloadKeepsWhatAWorkingTreeLeavesOut(t *testing.T) {
	outer := gittest.NewTree(t, "code/.gitignore=*", "code/a.tfstate", "code/.terraform/b", "code/sub/.git/c", "code/out -> /etc")
	gittest.Git(t, outer, "init", "-q")
	for _, isClone := range []bool{false, true} {
		if isClone {
			gittest.Git(t, outer, "init", "-q", "code")
		}
		var snapshot bytes.Buffer
		digest, err := source.PackDownload(t.Context(), filepath.Join(outer, "code"), &snapshot)
		must(t, err)
		to := t.TempDir()
		must(t, source.UnpackDownload(&snapshot, digest, to))
		expectFiles(t, to, ".gitignore", "a.tfstate", ".terraform/b")
		if _, err := os.Stat(filepath.Join(to, ".git")); (err == nil) != isClone {
			t.Errorf("a clone: %t, but .git gives %v", isClone, err)
		}
	}
}

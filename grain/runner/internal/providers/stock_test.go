package providers

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

func TestNothingIsTakenThroughALinkInTheStage(t *testing.T) {
	root, platform := t.TempDir(), runtime.GOOS+"_"+runtime.GOARCH
	own, other := Shelf{cache: Cache{home: filepath.Join(root, "own")}}, Shelf{cache: Cache{home: filepath.Join(root, "other")}}
	fetched, theirs, stage := "a.test/b/c/1.0.0/"+platform, "linked.test/b/c/1.0.0/"+platform, filepath.Join(own.cache.home, stageName)
	if err := errors.Join(os.MkdirAll(filepath.Join(stage, fetched), 0o755), os.MkdirAll(filepath.Join(other.cache.packages(), theirs), 0o755),
		os.Symlink(filepath.Join(other.cache.packages(), "linked.test"), filepath.Join(stage, "linked.test"))); err != nil {
		t.Fatal(err)
	}
	if err := own.take(); err == nil {
		t.Error("the link was followed")
	}
	if mine, left := Installed(own.cache.packages()), Installed(other.cache.packages()); !slices.Equal(mine, []string{fetched}) || !slices.Equal(left, []string{theirs}) {
		t.Errorf("the shelves have %v and %v", mine, left)
	}
}

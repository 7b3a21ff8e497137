package providers

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestNothingIsTakenThroughALinkInTheStage(t *testing.T) {
	root := t.TempDir()
	own, other := Cache{home: filepath.Join(root, "own")}, Cache{home: filepath.Join(root, "other")}
	fetched, theirs, stage := "a.test/b/c/1.0.0/"+platform, "linked.test/b/c/1.0.0/"+platform, filepath.Join(own.home, stageName)
	if err := errors.Join(os.MkdirAll(filepath.Join(stage, fetched), 0o755), os.MkdirAll(filepath.Join(other.packages(), theirs), 0o755),
		os.Symlink(filepath.Join(other.packages(), "linked.test"), filepath.Join(stage, "linked.test"))); err != nil {
		t.Fatal(err)
	}
	if err := own.moveStaged(); err == nil {
		t.Error("the link was followed")
	}
	if mine, left := Installed(own.packages()), Installed(other.packages()); !slices.Equal(mine, []string{fetched}) || !slices.Equal(left, []string{theirs}) {
		t.Errorf("the caches have %v and %v", mine, left)
	}
}

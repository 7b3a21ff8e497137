package worktree

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func reads[T []string | []byte](t *testing.T, got T, want string) {
	t.Helper()
	if text := fmt.Sprintf("%s", got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

// put writes files that hold their own names.
func (t Tree) put(test *testing.T, files ...string) {
	test.Helper()
	for _, file := range files {
		path := filepath.Join(t.Root, file)
		check(test, os.MkdirAll(filepath.Dir(path), 0o755))
		check(test, os.WriteFile(path, []byte(filepath.Base(file)), 0o755))
	}
}

// leftBy returns what an apply that does this to the tree has left.
func leftBy(t *testing.T, apply Apply, maxBytes int64, do func()) (Archive, []string) {
	t.Helper()
	dir := t.TempDir()
	var err error
	apply.Began, err = Mark(dir)
	check(t, err)
	check(t, apply.Save(dir))
	do()
	packed, dropped, err := Left(dir, maxBytes)
	check(t, err)
	if packed == nil {
		return nil, dropped
	}
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	check(t, err)
	return append(Archive{}, archive.File...), dropped
}

func everything(string, File) bool { return true }

func TestWhatWasLeftIsCarriedToAnotherTree(t *testing.T) {
	t.Parallel()
	const copied = "unit/.terragrunt-cache/a/here"
	applied := Tree{Root: t.TempDir(), Unit: "unit", Work: copied, Copy: copied}
	applied.put(t, "unit/untouched", "unit/changed", copied+"/.terraform/modules/fetched")
	left, _ := leftBy(t, Apply{Tree: applied}, 1000, func() {
		check(t, os.WriteFile(filepath.Join(applied.Root, "unit/changed"), []byte("anew"), 0o755))
		check(t, os.Symlink("changed", filepath.Join(applied.Root, "unit/link")))
		applied.put(t, copied+"/build/app.zip")
		applied.put(t, copied+"/terraform.tfstate", copied+"/.terraform/providers/large", "unit/.terragrunt-cache/dependency/file", ".git/index")
	})

	fresh := Tree{Root: t.TempDir(), Unit: "unit"}
	fresh.put(t, "unit/changed")
	restored, err := left.Restore(fresh, everything)
	check(t, err)
	reads(t, restored, "[unit/changed unit/link]")
	linked, err := os.ReadFile(filepath.Join(fresh.Root, "unit/link"))
	check(t, err)
	reads(t, linked, "anew")

	fresh.Work, fresh.Copy = "unit/.terragrunt-cache/b/there", "unit/.terragrunt-cache/b/there"
	restored, err = left.Restore(fresh, func(file string, _ File) bool { return fresh.ComesWithInit(file) })
	check(t, err)
	reads(t, restored, "[unit/.terragrunt-cache/b/there/build/app.zip]")
	info, err := os.Stat(filepath.Join(fresh.Root, restored[0]))
	check(t, err)
	if info.Mode()&0o100 == 0 {
		t.Errorf("the mode is %s", info.Mode())
	}
}

func TestAnEarlierApplysFilesStayUntilOneRemovesThem(t *testing.T) {
	t.Parallel()
	tree := Tree{Root: t.TempDir(), Unit: ".", Work: "."}
	tree.put(t, "main.tf", "key", "kubeconfig")
	apply := Apply{Tree: tree, Restored: []string{"key", "kubeconfig"}}
	if left, _ := leftBy(t, apply, 1000, func() {}); left != nil {
		t.Errorf("an apply that changed nothing left %s", left.Paths(tree))
	}
	left, _ := leftBy(t, apply, 1000, func() { check(t, os.Remove(filepath.Join(tree.Root, "key"))) })
	reads(t, left.Paths(tree), "[kubeconfig]")
}

func TestPastTheBoundTheLargestFoldersAreDroppedWhole(t *testing.T) {
	t.Parallel()
	tree := Tree{Root: t.TempDir(), Unit: ".", Work: "."}
	tree.put(t, "main.tf")
	left, dropped := leftBy(t, Apply{Tree: tree}, 12, func() { tree.put(t, "key", "node_modules/a/index.js", "node_modules/b/index.js") })
	reads(t, left.Paths(tree), "[key]")
	reads(t, dropped, "[node_modules]")
}

func TestRestoreStaysInItsTree(t *testing.T) {
	t.Parallel()
	applied := Tree{Root: t.TempDir(), Unit: ".", Work: "."}
	left, _ := leftBy(t, Apply{Tree: applied}, 1000, func() { applied.put(t, "build/app.zip") })

	fresh, outside := Tree{Root: t.TempDir()}, t.TempDir()
	check(t, os.Symlink(outside, filepath.Join(fresh.Root, "build")))
	_, err := left.Restore(fresh, everything)
	if written, _ := os.ReadDir(outside); err == nil || len(written) > 0 {
		t.Errorf("got %v, and wrote %v", err, written)
	}
}
